// Changing the settings, and getting the fit that goes with them.

import { Refusal } from "./dom.js";
import {
  changed,
  fitKey,
  fitOptions,
  isCurrent,
  readingOptions,
  remedied,
  suitedTo,
} from "./options.js";
import { ask, Stopped } from "./server.js";
import { state, update } from "./store.js";

// How long the slider must rest before the whole fit, whose charts are slow to draw, is asked for.
const REST_MS = 250;
const MOST_FITS = 50;

let latest = 0;
let running = Promise.resolve();
let resting;
let sliding = false;

// Runs a step toward a result. It must give up once `isLatest()` is false.
function begin(changes, step) {
  const mine = ++latest;
  const isLatest = () => mine === latest;
  clearTimeout(resting);
  // What was refused or stopped is worth asking for again.
  const [look, answer] = [state.look, state.answer].map((part) => (part?.refusal ? null : part));
  update({ phase: "working", notice: null, remedied: null, look, answer, ...changes });
  running = step(isLatest).catch((error) => {
    if (isLatest()) fail(error);
    if (!(error instanceof Refusal)) throw error;
  });
  return running;
}

function fail(error) {
  const { result, account } = state;
  if (error instanceof Stopped && result && result.edition === account.edition) {
    const notice = { message: "Stopped. The settings are back at those of the fit that is shown." };
    update({ ...result.from, phase: "fitted", error: null, preview: null, remedied: null, notice });
  } else update({ phase: "failed", error, preview: null });
}

async function readAndFit(isLatest) {
  // The server knows the answer already, unless the file or the way to read it has changed.
  const read = await ask("Reading", "table", {
    table: state.table.id,
    options: readingOptions(state.settings),
  });
  if (!isLatest()) return;
  const account = JSON.stringify(read) === JSON.stringify(state.account) ? state.account : read;
  update({ account, settings: suitedTo(state.settings, account) });
  const [key, { settings }] = [fitKey(state), state];
  const view = key === state.result?.key ? state.result : await ask("Fitting", "fit", request());
  if (!isLatest()) return;
  const result = { ...view, key, edition: account.edition, from: { settings, account } };
  update({
    result,
    fits: listing(result),
    phase: "fitted",
    error: null,
    preview: null,
    ...leaving(key),
  });
}

const request = () => ({ table: state.table.id, options: fitOptions(state) });

// Another model's scores on new rows would pass for this one's.
const leaving = (key) =>
  key === state.result?.key || state.saved
    ? {}
    : { checkup: null, tab: state.tab === "checkup" ? "model" : state.tab };

function listing({ key, summary, edition, from: { settings } }) {
  if (state.fits.some((each) => each.key === key)) return state.fits;
  // A slider's every stop is not worth a line.
  const kind = ({ strength, threshold, ...rest }) =>
    JSON.stringify([rest, strength === undefined, threshold === undefined]);
  const last = state.fits.at(-1);
  const isSlid = last?.edition === edition && kind(last.settings) === kind(settings);
  const number = (last?.number ?? 0) + (isSlid ? 0 : 1);
  return [
    ...state.fits.slice(0, isSlid ? -1 : undefined),
    { key, number, summary, edition, settings },
  ].slice(-MOST_FITS);
}

export const refit = (settings = state.settings, changes = {}) =>
  begin({ settings, ...changes }, readAndFit);
export const change = (changes) => refit(changed(state.settings, changes));

export function applyRemedy(remedy, finding) {
  const before = isCurrent(state) ? state.fits.find(({ key }) => key === state.result.key) : null;
  return refit(remedied(state, remedy), { remedied: before ? { before, finding } : null });
}

// Resolves to whether there is a result for the settings, and for the file as it now is on disk.
export async function settled() {
  if (state.phase !== "working" || sliding) refit();
  for (let awaited; awaited !== running; await awaited) awaited = running;
  return isCurrent(state);
}

export function abandon() {
  latest++;
  clearTimeout(resting);
}

async function preview(isLatest) {
  if (state.result?.previews) {
    const quick = await ask("Fitting", "preview", request());
    if (!isLatest()) return;
    update({ preview: quick, phase: "previewed" });
  } else update({ phase: "previewed" });
  resting = setTimeout(refit, REST_MS);
}

// One preview at a time: the positions that the slider passes meanwhile are never sent.
export async function slide(strength) {
  update({ settings: changed(state.settings, { strength }) });
  if (sliding) return;
  sliding = true;
  for (let sent; sent !== state.settings.strength && "strength" in state.settings;) {
    sent = state.settings.strength;
    await begin({}, preview);
  }
  sliding = false;
}
