// A part of the page that the server writes: its HTML, and then its charts.

import { element, worded } from "./dom.js";
import { discard, drawChart, drawCharts, plots } from "./plots.js";

const plotNamed = (name, root) => plots(root).find((plot) => plot.dataset.chart === name);

export class Pane {
  #root;
  #view = null;
  #preview = null;
  #drawing = null;

  constructor(root) {
    this.#root = root;
  }

  // Resolves once its charts are drawn. Those of a hidden pane wait until it is shown.
  show(view = null, preview = null) {
    if (view !== this.#view || (this.#preview && !preview)) this.#replace(view);
    if (!view?.specs || this.#root.closest("[hidden]")) return null;
    this.#drawing ??= drawCharts(view.specs, this.#root, () => view === this.#view);
    if (preview && preview !== this.#preview) this.#drawing = this.#showPreview(preview);
    this.#preview = preview;
    return this.#drawing;
  }

  #replace(view) {
    // The server has escaped all that is in this.
    const fresh = element("div", { innerHTML: view?.html ?? "" });
    if (view?.refusal) fresh.append(element("p", { className: "lw-alarm" }, worded(view.refusal)));
    // Keeping a drawn chart lets Plotly update it in place, with no flicker.
    for (const plot of plots(this.#root)) {
      const slot = plotNamed(plot.dataset.chart, fresh);
      if (slot) {
        plot.style.minHeight = slot.style.minHeight;
        slot.replaceWith(plot);
      } else discard(plot);
    }
    this.#root.replaceChildren(...fresh.children);
    [this.#view, this.#preview, this.#drawing] = [view, null, null];
  }

  async #showPreview({ scores, charts }) {
    for (const part of this.#root.querySelectorAll(".summary, figure, .lw-block"))
      part.classList.add("behind");
    for (const cell of this.#root.querySelectorAll("[data-score]")) {
      cell.classList.toggle("behind", !(cell.dataset.score in scores));
      cell.textContent = scores[cell.dataset.score] ?? cell.textContent;
    }
    for (const chart of charts) {
      const plot = plotNamed(chart.name, this.#root);
      if (!plot) continue;
      plot.parentElement.classList.remove("behind");
      plot.parentElement.querySelector(".shows").textContent = chart.shows;
      await drawChart(plot, chart.figure);
    }
  }
}
