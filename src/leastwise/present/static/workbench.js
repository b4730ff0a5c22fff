// What the user's actions do. Each only changes the state; draw.js shows it.

import "./copy.js";
import { byId, Refusal } from "./dom.js";
import { draw } from "./draw.js";
import { readField } from "./fields.js";
import {
  beside,
  closeSaved,
  dismiss,
  download,
  openTable,
  score,
  takeExample,
  takeFiles,
} from "./files.js";
import { applyRemedy, change, refit, slide } from "./fitting.js";
import { follow } from "./following.js";
import { withPreset, withRole } from "./options.js";
import { reveal } from "./panel.js";
import { ask, cancel } from "./server.js";
import { strengthAt } from "./sliders.js";
import { state, subscribe, update } from "./store.js";

const on = (id, type, listener) => byId(id).addEventListener(type, listener);
const rowsOf = ({ rows }) => state.offers.find(({ id }) => id === rows) ?? state.table;

const ACTIONS = {
  pick: () => byId("file").click(),
  example: takeExample,
  train: () => refit(),
  search: () => change({ strength: null }),
  back: () => refit(state.result.from.settings),
  cancel,
  typical: () => update({ row: {} }),
  closeNotice: () => update({ notice: null }),
  closeRemedied: () => update({ remedied: null }),
  closeSaved,
  predictRows: (data) => download("predictions.csv", { rows: rowsOf(data).id }),
  scoreRows: (data) => score(rowsOf(data)),
  openRows: (data) => openTable(rowsOf(data)),
  dismissRows: (data) => dismiss(rowsOf(data)),
};

function returnTo(number) {
  // The button goes once its fit is shown.
  byId("main").focus({ preventScroll: true });
  return refit(state.fits.find((fit) => fit.number === Number(number)).settings);
}

// By the data attribute of the button or link.
const CLICKS = {
  action: (name, data) => ACTIONS[name](data),
  tab: (tab) => update({ tab }),
  page: (page) => update({ browsing: { ...state.browsing, page: Number(page) } }),
  download: (name) => download(name, { dialect: byId("dialect").value }),
  preset: (preset) => refit(withPreset(state.settings, JSON.parse(preset))),
  remedy: (remedy, { finding }) => applyRemedy(JSON.parse(remedy), finding),
  leaveOut: (name) => refit(withRole(state.settings, name, "exclude")),
  asCategory: (name) => refit(withRole(state.settings, name, "categorical")),
  fit: returnTo,
  control: reveal,
};

document.addEventListener("click", (event) => {
  const data = event.target.closest("button, a")?.dataset ?? {};
  const kind = Object.keys(CLICKS).find((each) => each in data);
  if (!kind) return;
  event.preventDefault();
  beside(Promise.resolve(CLICKS[kind](data[kind], data)));
});

function commit({ target: field }) {
  if ("roleOf" in field.dataset)
    return refit(withRole(state.settings, field.dataset.roleOf, field.value));
  if (!field.name) return;
  try {
    change({ [field.name]: readField(field) });
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    // New settings, though equal, make the field show its own value again.
    update({
      settings: { ...state.settings },
      notice: { message: `${error.message} The field was put back.` },
    });
  }
}

for (const id of ["settings", "strength", "threshold"]) on(id, "change", commit);
document.addEventListener("submit", (event) => event.preventDefault());
on("settings", "keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || !event.target.matches("textarea")) return;
  event.preventDefault();
  event.target.blur();
  event.target.focus();
});
on("slider", "input", ({ target }) => slide(strengthAt(target.valueAsNumber, state.result)));
on("threshold-slider", "input", ({ target }) => update({ threshold: target.valueAsNumber }));
on("threshold-slider", "change", ({ target }) => {
  change({ threshold: target.valueAsNumber });
  update({ threshold: null });
});
on("row", "input", ({ target }) =>
  update({ row: { ...state.row, [target.dataset.cell]: target.value } }),
);
on("column-filter", "input", ({ target }) => update({ columnFilter: target.value }));
on("look-filter", "input", ({ target }) => update({ browsing: { find: target.value, page: 0 } }));

on("file", "change", ({ target }) => {
  takeFiles([...target.files]);
  // So that choosing the same file again, once it is edited, is a change too.
  target.value = "";
});
for (const type of ["dragover", "dragleave", "drop"]) {
  addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dropping", type === "dragover");
    if (type !== "drop") return;
    const items = [...event.dataTransfer.items].filter(({ kind }) => kind === "file");
    takeFiles(
      items.map((item) =>
        Object.assign(item.getAsFile(), { isFolder: item.webkitGetAsEntry()?.isDirectory }),
      ),
    );
  });
}

// On a narrow window the panel is above the results, and must not push them out of sight.
byId("roles").open = matchMedia("(min-width: 860px)").matches;
subscribe(draw);
const { table, saved, kept } = await ask("Opening", "resume");
subscribe(follow);
update({
  ...(kept.table === table?.id ? kept.kept : {}),
  table,
  saved,
  phase: table ? "working" : "empty",
});
if (table) refit();
