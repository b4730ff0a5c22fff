// Numbers as people type them. A browser's own number field drops a comma that it does not expect.

import { Refusal } from "./dom.js";

const LOCAL_MARK = (0.5).toLocaleString()[1];

function withMark(text, mark) {
  const group = `[${mark === "." ? "," : "."}'’\\s]`;
  const whole = `(\\d+|[1-9]\\d{0,2}(${group}\\d{3})+)`;
  const pattern = new RegExp(`^[-+]?(${whole}([${mark}]\\d*)?|[${mark}]\\d+)(e[-+]?\\d+)?$`, "i");
  return pattern.test(text)
    ? Number(text.replace(new RegExp(group, "g"), "").replace(mark, "."))
    : NaN;
}

// Null for an empty field. A count has no decimals, so its marks can only part thousands.
export function readNumber(typed, isCount = false) {
  const text = typed.trim().replace("−", "-");
  if (!text) return null;
  const [pointed, withComma] = [".", ","].map((mark) => withMark(text, mark));
  const readings = [...new Set([pointed, withComma])].filter(Number.isFinite);
  if (!readings.length) throw new Refusal(`"${typed}" is not a number.`);
  if (readings.length === 1) return readings[0];
  const [small, large] = readings.sort((one, other) => Math.abs(one) - Math.abs(other));
  if (isCount) return large;
  // Nobody who writes 0.5 parts thousands with a point.
  if (LOCAL_MARK === "." && pointed === small) return small;
  throw new Refusal(`"${typed}" can be read in two ways. Write ${large} or ${numberText(small)}.`);
}

// So that reading it again gives the same number.
export const numberText = (value) =>
  String(value).replace(/^-?[1-9]\d{0,2}\.\d{3}$/, (text) =>
    LOCAL_MARK === "." ? text : `${text}0`,
  );
