// The form that predicts one typed row.

import { byId, element } from "./dom.js";
import { post } from "./server.js";

const form = byId("row");
let fit = null;
let inputs = new Map();
let layout = "";
let asked = 0;

// `request` is that of the fit on the page, or null if there is none.
export function offerTrial(request, fields = []) {
  fit = request;
  asked++;
  byId("trial").hidden = !request;
  // What was typed stays for as long as the columns do.
  const wanted = JSON.stringify(fields.map(({ name, role, levels }) => [name, role, levels]));
  if (wanted !== layout) {
    layout = wanted;
    inputs = new Map(fields.map((field) => [field.name, input(field)]));
    const label = ([name, control]) =>
      element("label", { className: "field" }, element("span", { title: name }, name), control);
    form.replaceChildren(...[...inputs].map(label));
  }
  predict();
}

// While the settings are ahead of the results, asking would make the server fit the old ones again.
export function pauseTrial() {
  fit = null;
}

function input({ role, value, levels }) {
  const choices = ["", ...levels].map((level) => new Option(level, level));
  const control = levels.length
    ? element("select", {}, ...choices)
    : element("input", { type: role === "category" ? "text" : role, step: "any" });
  control.value = value ?? "";
  return control;
}

function cell(control) {
  if (control.value === "") return null;
  return control.type === "number" ? control.valueAsNumber : control.value;
}

async function predict() {
  if (!fit) return;
  const mine = ++asked;
  const row = Object.fromEntries([...inputs].map(([name, control]) => [name, cell(control)]));
  const answer = await post("predict", { ...fit, row }).then(
    (reply) => reply.json(),
    (error) => ({ notes: error.message }),
  );
  if (mine !== asked) return;
  for (const part of byId("answer").children) part.textContent = answer[part.dataset.part] ?? "";
}

form.addEventListener("input", predict);
form.addEventListener("submit", (event) => event.preventDefault());
