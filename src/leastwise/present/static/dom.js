// Finding and making elements. Users' text only ever becomes text nodes.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export const counted = (count, noun) =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export const button = (text, data) => {
  const made = element("button", { type: "button" }, text);
  Object.assign(made.dataset, data);
  return made;
};

// Gives a select these [value, text] choices. It is left alone if it has them, so as not to close.
export function setChoices(select, choices) {
  const listed = JSON.stringify(choices);
  if (select.listed === listed) return;
  select.listed = listed;
  select.replaceChildren(...choices.map(([value, text]) => new Option(text, value)));
}

// Something that cannot be done, with the reason. Any `html` is the server's, which escapes it.
export class Refusal extends Error {
  constructor(message, html = null) {
    super(message);
    this.html = html;
  }
}

export const worded = ({ html, message }) =>
  element("span", html ? { innerHTML: html } : { textContent: message });
