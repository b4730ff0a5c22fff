// Draws chart specs into the page's [data-chart] elements, in the colours of the page.

const CONFIG = {
  displaylogo: false,
  // Plotly's default is a button that uploads the chart, data included.
  showSendToCloud: false,
  modeBarButtons: [["toImage", "resetScale2d"]],
};
const BUSY_MS = 100;
const dark = matchMedia("(prefers-color-scheme: dark)");
const shown = new WeakMap();

export const plots = (root = document) => [...root.querySelectorAll("[data-chart]")];

export function drawChart(plot, spec) {
  shown.set(plot, spec);
  resizing.observe(plot);
  if (!plot.clientWidth) return null;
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
  return Plotly.react(plot, data, layout, CONFIG);
}

// It pauses now and then, so that the page is painted and answers input meanwhile.
export async function drawCharts(specs, root = document, isWanted = () => true) {
  let resumed = performance.now();
  for (const plot of plots(root)) {
    if (!isWanted()) return;
    await drawChart(plot, specs[plot.dataset.chart]);
    if (performance.now() - resumed < BUSY_MS) continue;
    await new Promise((resume) => setTimeout(resume));
    resumed = performance.now();
  }
}

export function discard(plot) {
  resizing.unobserve(plot);
  Plotly.purge(plot);
}

function redraw(plot) {
  if (!shown.has(plot)) return;
  // Updated in place, a legend that wraps at the new width would lie over the lines.
  Plotly.purge(plot);
  drawChart(plot, shown.get(plot));
}

const resizing = new ResizeObserver((entries) => {
  for (const { target } of entries) {
    const { clientWidth, clientHeight, layout } = target;
    if (clientWidth && (clientWidth !== layout?.width || clientHeight !== layout?.height))
      redraw(target);
  }
});
dark.addEventListener("change", () => plots().forEach(redraw));
// A chart is drawn at a fixed size and in the screen's colours, so paper needs it drawn again.
for (const type of ["beforeprint", "afterprint"]) {
  addEventListener(type, () => {
    document.documentElement.classList.toggle("printing", type === "beforeprint");
    plots().forEach(redraw);
  });
}
