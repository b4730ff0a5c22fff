// The side panel's fields, as options of a fit.

import { byId } from "./dom.js";

export const form = byId("settings");
const LISTS = ["na", "literal"];
const named = (root) => [...root.querySelectorAll("[name]")];
const isShown = (field) => !field.closest("[data-needs]")?.hidden;

export function revealFields() {
  for (const holder of form.querySelectorAll("[data-needs]")) {
    const [, name, negated, value] = holder.dataset.needs.match(/(\w+)(!?)=(\w+)/);
    holder.hidden = (form.elements[name].value === value) === Boolean(negated);
  }
  form.elements.target.disabled = Boolean(form.elements.formula.value);
}

function values(fields) {
  const options = {};
  for (const field of fields.filter((each) => isShown(each) && !each.disabled)) {
    if (field.type === "checkbox") options[field.name] = field.checked;
    else if (field.value && LISTS.includes(field.name)) options[field.name] = field.value.split(/\s*;\s*/).filter(Boolean);
    else if (field.value) options[field.name] = field.type === "number" ? field.valueAsNumber : field.value;
  }
  return options;
}

export const readingOptions = () => values(named(byId("reading")));

// `strength` fixes λ; with null, λ is searched.
export function fitOptions(strength) {
  const grid = named(form).filter((field) => field.dataset.grid);
  const options = values(named(form).filter((field) => !grid.includes(field)));
  if (strength !== null) {
    delete options.select;
    options.strength = strength;
  } else if (grid.some((field) => isShown(field) && field.value)) {
    options.grid = grid.map((field) => Number(field.value || field.dataset.grid));
  }
  return options;
}

// Columns' roles and λ have no field here.
export function applyRemedy(remedy) {
  for (const field of named(form).filter(({ name }) => name in remedy)) {
    const value = remedy[field.name];
    if (field.type === "checkbox") field.checked = value ?? field.defaultChecked;
    else field.value = Array.isArray(value) ? value.join("; ") : (value ?? "");
    const section = field.closest("details");
    if (section) section.open = true;
  }
  if ("grid" in remedy) for (const field of form.querySelectorAll("[data-grid]")) field.value = "";
}

// Every other setting of the model goes back to its default. The table's own stay.
export function applyPreset(preset) {
  for (const field of named(form)) {
    if (field.name === "target" || byId("reading").contains(field)) continue;
    if (field.type === "checkbox") field.checked = preset[field.name] ?? field.defaultChecked;
    else field.value = preset[field.name] ?? "";
  }
}
