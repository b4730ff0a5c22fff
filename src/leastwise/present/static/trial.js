// Drawing the form that predicts one typed row.

import { byId, counted, element, worded } from "./dom.js";
import { numberText } from "./numbers.js";
import { whenChanged } from "./store.js";

const FIRST_FIELDS = 12;

function labelled({ name, role, levels }) {
  const control = levels.length
    ? element("select", {}, ...["", ...levels].map((level) => new Option(level, level)))
    : element("input", { type: role === "date" ? "date" : "text", spellcheck: false });
  control.dataset.cell = name;
  return element("label", { className: "field" }, element("span", { title: name }, name), control);
}

const drawForm = whenChanged((layout) => {
  const fields = JSON.parse(layout).map(labelled);
  const rest = fields.slice(FIRST_FIELDS);
  byId("first-cells").replaceChildren(...fields.slice(0, FIRST_FIELDS));
  byId("other-cells").replaceChildren(...rest);
  byId("others").hidden = !rest.length;
  byId("others").firstElementChild.textContent = counted(rest.length, "more column");
});

export const drawRow = whenChanged((fields = [], row) => {
  drawForm(JSON.stringify(fields.map(({ name, role, levels }) => ({ name, role, levels }))));
  byId("row")
    .querySelectorAll("[data-cell]")
    .forEach((control, at) => {
      const { name, value } = fields[at];
      const isTyped = Object.hasOwn(row, name);
      const text = isTyped
        ? row[name]
        : typeof value === "number"
          ? numberText(value)
          : (value ?? "");
      // A level that this model lacks is still what was typed.
      if (control.options && ![...control.options].some((option) => option.value === text))
        control.add(new Option(text, text));
      if (control.value !== text) control.value = text;
      control.classList.toggle("typed", isTyped);
    });
  byId("typical").disabled = !Object.keys(row).length;
});

export const drawAnswer = whenChanged((answer) => {
  for (const part of byId("answer").children) part.textContent = answer?.[part.dataset.part] ?? "";
  if (answer?.refusal) byId("answer").lastElementChild.append(worded(answer.refusal));
});
