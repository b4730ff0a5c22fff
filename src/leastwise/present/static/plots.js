// Draws chart specs into the page's [data-chart] elements, in the colours of the page.

const CONFIG = {
  displaylogo: false,
  // Plotly's default is a button that uploads the chart, data included.
  showSendToCloud: false,
  modeBarButtons: [["toImage", "resetScale2d"]],
};
const dark = matchMedia("(prefers-color-scheme: dark)");
const shown = new WeakMap();
let round = 0;

export const plots = (root = document) => [...root.querySelectorAll("[data-chart]")];

export function drawChart(plot, spec) {
  const style = getComputedStyle(document.body);
  const colour = (name) => style.getPropertyValue(name);
  // Plotly writes into what it is given.
  const { data, layout } = structuredClone(spec);
  Object.assign(layout, {
    width: plot.clientWidth,
    height: plot.clientHeight,
    paper_bgcolor: colour("--card"),
    plot_bgcolor: colour("--card"),
    font: { ...layout.font, family: style.fontFamily, color: colour("--soft") },
    hoverlabel: {
      bgcolor: colour("--card"),
      bordercolor: colour("--edge"),
      font: { color: colour("--ink") },
    },
    // On a touch screen a drag has to scroll the page.
    dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom",
  });
  shown.set(plot, spec);
  resizing.observe(plot);
  return Plotly.react(plot, data, layout, CONFIG);
}

// One chart a task, so that the page answers input meanwhile. Resolves to whether it finished.
export async function drawCharts(specs) {
  const mine = ++round;
  for (const plot of plots()) {
    await drawChart(plot, specs[plot.dataset.chart]);
    await new Promise((resume) => setTimeout(resume));
    if (mine !== round) return false;
  }
  return true;
}

export function stopDrawing() {
  round++;
}

export function discard(plot) {
  resizing.unobserve(plot);
  Plotly.purge(plot);
}

function redraw(plot) {
  if (shown.has(plot)) drawChart(plot, shown.get(plot));
}

const resizing = new ResizeObserver((entries) => {
  for (const { target } of entries) {
    const { clientWidth, clientHeight, layout } = target;
    if (clientWidth && (clientWidth !== layout.width || clientHeight !== layout.height)) redraw(target);
  }
});
dark.addEventListener("change", () => plots().forEach(redraw));
