// The report's script is plots.js, copy.js and this, joined into one module.

await drawCharts(JSON.parse(document.getElementById("specs").textContent));
document.body.dataset.state = "drawn";
