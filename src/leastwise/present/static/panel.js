// Drawing the side panel's fields.

import { drawColumns } from "./columns.js";
import { byId, setChoices } from "./dom.js";
import { showField } from "./fields.js";
import { applies } from "./options.js";
import { whenChanged } from "./store.js";

const form = byId("settings");
const fields = [...form.querySelectorAll("[name]")];

const drawChoices = whenChanged((account) => {
  const names = account?.columns.map(({ name }) => [name, name]) ?? [];
  for (const picker of form.querySelectorAll("select[data-kind^=column]")) {
    const { empty } = picker.dataset;
    setChoices(picker, empty ? [["", empty], ...names] : names);
  }
  setChoices(form.elements.sheet, account?.sheets.map((name) => [name, name]) ?? []);
});

const drawFields = whenChanged((settings, account, result) => {
  for (const field of fields) {
    field.closest(".field").hidden = !applies(field.name, settings);
    showField(field, settings[field.name]);
  }
  const { target, sheet } = form.elements;
  sheet.closest(".field").hidden = sheet.length < 2;
  target.disabled = Boolean(settings.formula);
  if (settings.formula)
    target.value = result?.from.settings.formula === settings.formula ? result.target : "";
  // A closed section shows that something in it has been set.
  for (const section of form.querySelectorAll("details")) {
    const isSet = (field) => field.name in settings && applies(field.name, settings);
    section.classList.toggle("set", [...section.querySelectorAll("[name]")].some(isSet));
  }
});

export function drawPanel({ settings, account, result, columnFilter }) {
  drawChoices(account);
  drawFields(settings, account, result);
  drawColumns(settings, account, result, columnFilter);
}

// Opens the way to an option's control, and puts the cursor in it.
export function reveal(option) {
  const field = document.querySelector(`[name=${option}]`);
  const control = field ?? byId("roles").querySelector("summary");
  const section = control.closest("details");
  if (section) section.open = true;
  (control.closest("[hidden]")
    ? (section?.querySelector("summary") ?? form.elements.loss)
    : control
  ).focus();
}
