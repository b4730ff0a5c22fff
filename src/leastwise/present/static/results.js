// Putting a fit, or the preview of one, on the page.

import { byId, element } from "./dom.js";
import { discard, drawChart, drawCharts, plots } from "./plots.js";

const results = byId("results");
const plotNamed = (name, root) => plots(root).find((plot) => plot.dataset.chart === name);

// Resolves to whether every chart was drawn before something newer came.
export function showResult({ html, specs }) {
  // The server has escaped all that is in this.
  const fresh = element("div", { innerHTML: html });
  // Keeping a drawn chart lets Plotly update it in place, with no flicker.
  for (const plot of plots(results)) {
    const slot = plotNamed(plot.dataset.chart, fresh);
    if (slot) {
      plot.style.minHeight = slot.style.minHeight;
      slot.replaceWith(plot);
    } else discard(plot);
  }
  results.replaceChildren(...fresh.children);
  results.classList.remove("stale");
  return drawCharts(specs);
}

export async function showPreview({ scores, charts }) {
  for (const part of results.querySelectorAll(".summary, figure, .lw-block")) part.classList.add("behind");
  for (const cell of results.querySelectorAll("[data-score]")) {
    cell.classList.toggle("behind", !(cell.dataset.score in scores));
    cell.textContent = scores[cell.dataset.score] ?? cell.textContent;
  }
  for (const chart of charts) {
    const plot = plotNamed(chart.name, results);
    if (!plot) continue;
    plot.parentElement.classList.remove("behind");
    plot.parentElement.querySelector(".shows").textContent = chart.shows;
    await drawChart(plot, chart.figure);
  }
}

export function markStale() {
  results.classList.add("stale");
}

export function clearResults() {
  plots(results).forEach(discard);
  results.replaceChildren();
}
