// Drawing the sliders above the results. That of λ is logarithmic, with 0 at its left end.

import { byId, setChoices } from "./dom.js";
import { showField } from "./fields.js";
import { applies } from "./options.js";
import { whenChanged } from "./store.js";

const slider = byId("slider");
const steps = Number(slider.max) - 1;
const USUAL_RANGE = [1e-6, 10];
const USUAL_THRESHOLD = 0.5;

const rounded = (strength) => Number(strength.toPrecision(3));
const percent = (share) => `${(100 * share).toFixed(0)}%`;

function range({ grid }) {
  const positive = grid?.filter(Boolean) ?? [];
  return positive.length > 1 ? [positive[0], positive.at(-1)] : USUAL_RANGE;
}

export function strengthAt(place, result) {
  const [low, high] = range(result);
  return place && rounded(low * (high / low) ** ((place - 1) / steps));
}

export const drawStrength = whenChanged((settings, result) => {
  const hasStrength =
    applies("strength", settings) && ("strength" in settings || Boolean(result?.penalised));
  for (const part of byId("strength").querySelectorAll("[data-penalised]"))
    part.hidden = !hasStrength;
  const reason = settings.flexible
    ? "A flexible model sets its own smoothness"
    : "This model has no penalty";
  byId("no-strength").textContent =
    hasStrength || !result ? "" : `${reason}, so there is no λ to choose.`;
  if (!hasStrength) return;
  const strength = settings.strength ?? rounded(result.strength);
  const [low, high] = range(result ?? {});
  showField(byId("strength-value"), strength);
  // A grid leaves 0 out where it has no single optimum.
  slider.min = result?.grid?.[0] ? 1 : 0;
  slider.disabled = !result;
  // Rounding λ could otherwise move the slider back to where a key has just taken it from.
  if (strengthAt(slider.valueAsNumber, result ?? {}) !== strength) {
    slider.value =
      strength && Math.max(1, 1 + (steps * Math.log(strength / low)) / Math.log(high / low));
  }
  slider.ariaValueText = String(strength);
});

export const drawThreshold = whenChanged((settings, result, held) => {
  const found = result?.thresholds;
  byId("threshold").hidden = !found || !applies("threshold", settings);
  if (!found) return;
  const { positive, threshold: box } = byId("threshold").elements;
  const threshold = held ?? settings.threshold ?? USUAL_THRESHOLD;
  setChoices(
    positive,
    found.classes.toSorted().map((label) => [label, label]),
  );
  positive.value = settings.positive ?? found.classes[1];
  showField(box, threshold);
  byId("threshold-slider").value = threshold;
  const at = Math.round(100 * threshold) - 1;
  const isKnown =
    (at + 1) / 100 === threshold &&
    positive.value === found.classes[1] &&
    found.recall[at] !== null;
  const scores =
    found.precision[at] === null
      ? "No row reaches it"
      : `Precision ${percent(found.precision[at])}, recall ${percent(found.recall[at])}`;
  byId("threshold-scores").textContent = isKnown ? `${scores} (${found.rows} rows)` : "";
});
