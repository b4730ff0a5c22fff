// The λ slider, which is logarithmic with 0 at its left end, and the box beside it.

import { byId } from "./dom.js";

const slider = byId("slider");
const box = byId("strength-value");
const steps = Number(slider.max) - 1;
let [low, high] = [1e-6, 10];

const rounded = (strength) => Number(strength.toPrecision(3));

export const typedStrength = () => (box.disabled || box.value === "" ? null : box.valueAsNumber);

function showSlider(strength) {
  slider.value = strength && Math.max(1, 1 + (steps * Math.log(strength / low)) / Math.log(high / low));
  slider.ariaValueText = String(rounded(strength));
}

// `grid` is what was searched, if anything. A λ that the user chose is left as they gave it.
export function showStrength({ strength, penalised, grid }, chosenByUser) {
  slider.disabled = box.disabled = !penalised;
  const positive = grid?.filter(Boolean) ?? [];
  if (positive.length > 1) [low, high] = [positive[0], positive.at(-1)];
  // A grid leaves 0 out where it has no single optimum.
  slider.min = grid?.[0] ? 1 : 0;
  if (!chosenByUser) box.value = rounded(strength);
  showSlider(strength);
}

export function onSlide(listener) {
  slider.addEventListener("input", () => {
    const place = slider.valueAsNumber;
    box.value = slider.ariaValueText = place && rounded(low * (high / low) ** ((place - 1) / steps));
    listener();
  });
}
