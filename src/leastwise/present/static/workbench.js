// What the workbench does when the user acts. body[data-state] says how far the last action got:
// empty, working, previewed, drawn or failed.

import "./copy.js";
import { applyRoles, forgetColumns, listColumns, roleOptions, setColumns } from "./columns.js";
import { byId, counted } from "./dom.js";
import { download, onFile, upload } from "./files.js";
import { stopDrawing } from "./plots.js";
import { clearResults, markStale, showPreview, showResult } from "./results.js";
import { showError, work } from "./server.js";
import { applyPreset, applyRemedy, fitOptions, form, readingOptions, revealFields } from "./settings.js";
import { onSlide, showStrength, typedStrength } from "./strength.js";
import { offerTrial, pauseTrial } from "./trial.js";

// How long the slider must rest before the whole fit, whose charts are slow to draw, is asked for.
const REST_MS = 250;
// After one of these changes, a λ that the user chose no longer means the same.
const RESCALING = ["target", "loss", "penalty", "formula", "flexible"];
const page = document.body.dataset;
const downloads = document.querySelectorAll("[data-download]");

let table = page.tableId;
let described = false;
let fixed = null; // the λ that the user chose, or null to search
let shown = null; // the request behind the results, while they match the settings
let previews = false;
let sliding = false;
let resting;
let latest = 0;

function setShown(request) {
  shown = request;
  for (const button of downloads) button.disabled = !request;
}

// Runs an action. It must give up once `isLatest()` is false, and its errors are then dropped.
async function act(action) {
  const mine = ++latest;
  clearTimeout(resting);
  stopDrawing();
  pauseTrial();
  setShown(null);
  page.state = "working";
  try {
    await action(() => mine === latest);
  } catch (error) {
    if (mine !== latest) return;
    previews = false;
    markStale();
    page.state = "failed";
    showError(error);
  }
}

function currentRequest() {
  const { first_levels, ...options } = fitOptions(fixed);
  return { table, options: { ...options, ...roleOptions("formula" in options, first_levels) } };
}

async function describe(isLatest) {
  const reply = await work("Reading", "table", { table, options: readingOptions() });
  const account = await reply.json();
  if (!isLatest()) return;
  setColumns(account);
  described = true;
  const size = [counted(account.rows, "row"), counted(account.columns.length, "column")];
  byId("table-size").textContent = size.join(" · ");
}

async function fit(isLatest) {
  if (!described) await describe(isLatest);
  if (!isLatest()) return;
  const request = currentRequest();
  const result = await (await work("Fitting", "fit", request)).json();
  if (!isLatest()) return;
  showError(null);
  setShown(request);
  previews = result.previews;
  showStrength(result, fixed !== null);
  offerTrial(request, result.fields);
  if (await showResult(result)) page.state = "drawn";
}

async function preview(isLatest) {
  if (previews) {
    const quick = await (await work("Fitting", "preview", currentRequest())).json();
    if (!isLatest()) return;
    await showPreview(quick);
    page.state = "previewed";
  } else markStale();
  resting = setTimeout(act, REST_MS, fit);
}

// One preview at a time: the positions that the slider passes meanwhile are never sent.
async function slide() {
  if (sliding) return;
  sliding = true;
  do {
    fixed = typedStrength();
    await act(preview);
  } while (fixed !== null && fixed !== typedStrength());
  sliding = false;
}

function refit(strength) {
  fixed = strength;
  previews = false;
  revealFields();
  act(fit);
}

function showTable({ id, name }) {
  [table, described, fixed] = [id, false, null];
  byId("table-name").textContent = name;
  byId("table-size").textContent = "";
  byId("welcome").hidden = true;
  byId("side").hidden = byId("strength").hidden = false;
  form.reset();
  revealFields();
  forgetColumns();
  clearResults();
  offerTrial(null);
  showError(null);
}

function openTable(send) {
  act(async (isLatest) => {
    // Even if the user has moved on, this is now the server's table.
    showTable(await (await send()).json());
    await (isLatest() ? fit(isLatest) : act(fit));
  });
}

function onClick(selector, listener) {
  for (const button of document.querySelectorAll(selector)) {
    button.addEventListener("click", () => listener(button.dataset));
  }
}

form.addEventListener("change", ({ target: field }) => {
  if (field.type === "search") return;
  if (byId("reading").contains(field)) described = false;
  const searches = RESCALING.includes(field.name) || field.name === "select" || field.dataset.grid;
  refit(searches ? null : fixed);
  // A role's own picker has no name, and listing again would take the focus from it.
  if (field.name) listColumns();
});
byId("strength").addEventListener("submit", (event) => {
  event.preventDefault();
  refit(typedStrength());
});
onSlide(slide);
onFile((file) => openTable(() => upload(file)));
onClick("#search", () => refit(null));
onClick("[data-open=example]", () => openTable(() => work("Opening", "example")));
onClick("[data-download]", (data) => download(data.download, shown).catch(showError));
onClick("[data-preset]", (data) => {
  applyPreset(JSON.parse(data.preset));
  refit(null);
  listColumns();
});

document.addEventListener("click", ({ target }) => {
  if (!target.dataset.remedy) return;
  const remedy = JSON.parse(target.dataset.remedy);
  applyRemedy(remedy);
  applyRoles(remedy);
  described = false;
  refit(null);
});

// On a narrow window the panel is above the results, and must not push them out of sight.
byId("roles").open = matchMedia("(min-width: 860px)").matches;
if (table) {
  showTable({ id: table, name: page.tableName });
  act(fit);
} else {
  byId("welcome").hidden = false;
  page.state = "empty";
}
