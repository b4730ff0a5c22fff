// A setting's field: reading what was typed into it, and showing a value in it.

import { Refusal } from "./dom.js";
import { numberText, readNumber } from "./numbers.js";

// Spellings may also be parted by commas, though not by one inside a number.
const SPELLINGS = ["na", "literal"];
const ITEM = /\s*"([^"]*)"\s*(?=;|$)|([^;]+)/g;
const SPELLING = /\s*"([^"]*)"\s*(?=[;,]|$)|((?:[^;,]|(?<=\d),(?=\d))+)/g;

function readList(field) {
  const found = field.value.matchAll(SPELLINGS.includes(field.name) ? SPELLING : ITEM);
  return [...found].map(([, quoted, bare]) => quoted ?? bare.trim()).filter(Boolean);
}

function readPair(text) {
  const [, column, level] = text.match(/^(.+?)=(.*)$/) ?? [];
  if (!column) throw new Refusal(`Write "${text}" as column=level.`);
  return [column.trim(), level.trim()];
}

// Null stands for the default.
export function readField(field) {
  if (field.type === "checkbox")
    return field.checked === field.defaultChecked ? null : field.checked;
  const { kind } = field.dataset;
  // A tab or a space can be a separator.
  const text = field.matches("select, [name=separator]") ? field.value : field.value.trim();
  if (!text) return null;
  if (kind === "number" || kind === "count") return readNumber(text, kind === "count");
  if (kind === "numbers")
    return text
      .split(/[;\s]+/)
      .filter(Boolean)
      .map((each) => readNumber(each.replace(/,$/, "")));
  if (kind === "pairs") return Object.fromEntries(readList(field).map(readPair));
  return kind === "texts" ? readList(field) : text;
}

function asText(value) {
  if (typeof value === "number") return numberText(value);
  if (typeof value === "string") return value;
  const items = Array.isArray(value)
    ? value.map(asText)
    : Object.entries(value).map((pair) => pair.join("="));
  return items.map((item) => (/[;,]/.test(item) ? `"${item}"` : item)).join("; ");
}

// Text that was selected, to be typed over, stays so. Otherwise the next keys would add to it.
function showText(field, text) {
  if (field.value === text) return;
  const isSelected =
    field === document.activeElement &&
    field.selectionEnd - field.selectionStart === field.value.length;
  field.value = text;
  if (isSelected) field.select?.();
}

export function showField(field, value) {
  if (field.type === "checkbox") field.checked = value ?? field.defaultChecked;
  else if (!field.isBeingTyped) showText(field, asText(value ?? ""));
  if (field.selectedIndex < 0) field.selectedIndex = 0;
}

addEventListener(
  "input",
  ({ target }) => (target.isBeingTyped = target.matches("[type=text], textarea")),
  true,
);
for (const type of ["change", "blur"])
  addEventListener(type, ({ target }) => (target.isBeingTyped = false), true);
