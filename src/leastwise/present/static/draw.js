// The one place where the page is drawn from the state. body[data-state] says how far it has got:
// empty, working, previewed, drawn or failed.

import { byId, counted } from "./dom.js";
import { drawFits } from "./fits.js";
import { answerKey, canAnswer, lookKey } from "./following.js";
import { drawNotices } from "./notices.js";
import { isCurrent } from "./options.js";
import { Pane } from "./pane.js";
import { drawPanel } from "./panel.js";
import { drawStrength, drawThreshold } from "./sliders.js";
import { drawAnswer, drawRow } from "./trial.js";

const panes = Object.fromEntries(
  ["results", "look", "why", "checkup"].map((id) => [id, new Pane(byId(id))]),
);
let round = 0;

function drawFrame({ table, account, saved, result, error, checkup, tab, phase, browsing }) {
  const isFitting = Boolean(table) && !saved;
  byId("table-name").textContent = (saved ?? table)?.name ?? "";
  byId("table-size").textContent =
    isFitting && account
      ? `${counted(account.rows, "row")} · ${counted(account.columns.length, "column")}`
      : "";
  byId("welcome").hidden = Boolean(saved) || phase !== "empty";
  byId("side").hidden = byId("sliders").hidden = !isFitting;
  byId("dock").dataset.over = tab;
  byId("tabs").hidden = !(table || saved);
  byId("saved-actions").hidden = !saved;
  for (const each of document.querySelectorAll("[data-on-table]")) each.hidden = !table;
  for (const each of document.querySelectorAll("[data-download]")) {
    const isAvailable = saved ? each.dataset.download.match(/^(model|rating)/) : result && !error;
    each.disabled = !isAvailable;
  }
  const offered = {
    model: true,
    data: isFitting,
    trial: saved || result,
    fits: isFitting,
    checkup,
  };
  for (const each of byId("tabs").children) {
    const name = each.dataset.tab;
    each.hidden = !offered[name];
    each.ariaPressed = name === tab;
    byId(`${name}-tab`).hidden = name !== tab || !offered[name];
  }
  if (byId("look-filter").value !== browsing.find) byId("look-filter").value = browsing.find;
}

export async function draw(state) {
  const { saved, result, preview, settings, answer, look, tab, phase } = state;
  const mine = ++round;
  const current = isCurrent(state);
  drawFrame(state);
  drawPanel(state);
  drawStrength(settings, result);
  drawThreshold(settings, result, state.threshold);
  drawNotices(state);
  drawFits(state.fits, current ? result.key : null, state.account?.edition);
  drawRow((saved ?? result)?.fields, state.row);
  drawAnswer(answer);

  const isStale = {
    results: !saved && !current && !preview,
    look: tab === "data" && look?.key !== lookKey(state),
    outcome: tab === "trial" && (!canAnswer(state) || answer?.key !== answerKey(state)),
    checkup: !saved && !current,
  };
  for (const [id, stale] of Object.entries(isStale)) byId(id).classList.toggle("stale", stale);
  const drawing = [
    panes.results.show((saved ?? result)?.pane, saved ? null : preview),
    panes.look.show(look),
    panes.why.show(answer?.why),
    panes.checkup.show(state.checkup),
  ];

  const reached = saved ? "fitted" : phase;
  const isWaiting = isStale.look || isStale.outcome;
  const next = reached === "fitted" ? (isWaiting ? "working" : "drawn") : reached;
  const page = document.body.dataset;
  if (next === "drawn" || next === "previewed") {
    page.state = "working";
    await Promise.all(drawing);
  }
  if (mine === round) page.state = next;
}
