// The list of columns, and the roles that the user gives them.

import { byId, counted, element } from "./dom.js";

const MOST_LISTED = 200;
const CHOICES = {
  number: ["number", "category", "unused"],
  date: ["date", "category", "unused"],
  category: ["category", "unused"],
  unused: ["feature", "category", "unused"],
};
const WORDS = { unused: "left out", feature: "use anyway" };
const pickers = [...document.querySelectorAll("[data-column]")];
let columns = [];
let notes = [];

export function setColumns(table) {
  const earlier = new Map(columns.map((column) => [column.name, column]));
  columns = table.columns.map((column) => {
    const before = earlier.get(column.name);
    return { ...column, chosen: before?.role === column.role ? before.chosen : column.role };
  });
  notes = table.notes;
  const guess = columns.findLast(({ role, level_count }) => role === "number" || level_count === 2);
  for (const picker of pickers) {
    const isTarget = picker.name === "target";
    const kept = columns.find(({ name }) => name === picker.value);
    picker.length = isTarget ? 0 : 1;
    for (const { name } of columns) picker.add(new Option(name, name));
    picker.value = (kept ?? (isTarget ? (guess ?? columns.at(-1)) : null))?.name ?? "";
  }
  byId("column-filter").hidden = columns.length <= 12;
  listColumns();
}

export function forgetColumns() {
  byId("column-filter").value = "";
  setColumns({ columns: [], notes: [] });
}

// The columns that have a duty other than predicting.
function duties() {
  const active = pickers.filter((each) => each.value && !each.disabled && !each.closest(".field").hidden);
  return new Map(active.map((picker) => [picker.value, picker.name]));
}

export function listColumns() {
  const wanted = byId("column-filter").value.toLowerCase();
  const matching = columns.filter(({ name }) => name.toLowerCase().includes(wanted));
  const busy = duties();
  const rows = matching.slice(0, MOST_LISTED).map((column) => row(column, busy.get(column.name)));
  const hidden = matching.length - rows.length;
  const more = hidden ? [`Search to reach ${counted(hidden, "more column")}.`] : [];
  byId("columns").replaceChildren(...rows);
  byId("column-notes").textContent = [...more, ...notes.slice(0, MOST_LISTED)].join("\n");
}

function row(column, duty) {
  const roles = duty ? [duty] : CHOICES[column.role];
  const choices = roles.map((role) => new Option(WORDS[role] ?? role, role));
  const picker = element("select", { disabled: Boolean(duty), ariaLabel: `Role of ${column.name}` }, ...choices);
  const gaps = column.missing ? [" ", element("small", {}, counted(column.missing, "gap"))] : [];
  const name = element("span", { title: `${column.name}\n${contents(column)}` }, column.name, ...gaps);
  name.className = picker.value = duty ?? column.chosen;
  picker.addEventListener("change", () => (name.className = column.chosen = picker.value));
  return element("li", {}, element("label", {}, name, picker));
}

function contents({ role, low, high, levels, level_count }) {
  if (role === "category") return `${counted(level_count, "level")}: ${levels.slice(0, 8).join(", ")}`;
  return role === "unused" ? "" : `${low} to ${high}`;
}

export function applyRoles({ categorical, exclude, features }) {
  const busy = duties();
  for (const column of columns.filter(({ name }) => !busy.has(name))) {
    if (categorical?.includes(column.name)) column.chosen = "category";
    if (exclude?.includes(column.name) || features?.includes(column.name) === false) column.chosen = "unused";
  }
}

export function roleOptions(hasFormula, dropsFirstLevels) {
  const busy = duties();
  const free = columns.filter(({ name }) => !busy.has(name));
  const names = (test) => {
    const found = free.filter(test).map(({ name }) => name);
    return found.length ? found : undefined;
  };
  // A column that looks like an identifier is used only if it is named as a feature.
  const insists = !hasFormula && free.some(({ role, chosen }) => role === "unused" && chosen !== role);
  const categories = free.filter(({ role, chosen, levels }) => role === "category" && chosen === role && levels.length);
  const firstLevels = categories.map(({ name, levels }) => [name, levels[0]]);
  return {
    reference: dropsFirstLevels && !hasFormula && categories.length ? Object.fromEntries(firstLevels) : undefined,
    features: insists ? names(({ chosen }) => chosen !== "unused") : undefined,
    exclude: insists ? undefined : names(({ chosen }) => chosen === "unused"),
    categorical: names(({ role, chosen }) => chosen === "category" && role !== chosen),
  };
}

byId("column-filter").addEventListener("input", listColumns);
