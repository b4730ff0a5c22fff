// Files coming in, by the picker or a drop, and going out as downloads.

import { element, Refusal } from "./dom.js";
import { abandon, refit, settled } from "./fitting.js";
import { modelRequest } from "./options.js";
import { ask, post, work } from "./server.js";
import { NO_TABLE, state, update } from "./store.js";

const URL_LIFE_MS = 60_000;
const MOST_AT_ONCE = 8;
let taking = Promise.resolve();

// Whatever goes wrong is told beside the work, which stays as it is.
export function beside(work) {
  return work.catch((error) => {
    if (!(error instanceof Refusal)) throw error;
    update({ notice: error });
  });
}

// The largest goes first: of a training and a test table, that is the one to fit.
export function takeFiles(files) {
  if (files.length > MOST_AT_ONCE)
    return update({ notice: { message: `Drop at most ${MOST_AT_ONCE} files at once.` } });
  update({ notice: null });
  for (const file of files.toSorted((one, other) => other.size - one.size)) {
    const inTurn = () => beside(upload(file).then(receive));
    taking = taking.then(inTurn, inTurn);
  }
}

export async function takeExample() {
  const { offer } = await ask("Opening", "example");
  return hasWork() ? propose(offer) : openTable(offer);
}

async function upload(file) {
  const most = Number(document.body.dataset.uploadBytes);
  if (file.isFolder) {
    throw new Refusal(
      `"${file.name}" is a folder. Drop a file from it, or give its path to leastwise serve.`,
    );
  }
  if (/^(image|audio|video)\/|^application\/pdf/.test(file.type)) {
    throw new Refusal(
      `"${file.name}" is not a table. Drop a CSV, Excel or Parquet file, or a saved model.`,
    );
  }
  if (file.size > most) {
    throw new Refusal(
      `"${file.name}" is over ${most / 1e9} GB. Give its path to leastwise serve instead.`,
    );
  }
  return ask("Uploading", `upload?${new URLSearchParams({ name: file.name })}`, file);
}

// A table that was only opened can be opened again at no cost.
const hasWork = () =>
  Boolean(state.saved) ||
  state.fits.length > 1 ||
  Object.keys(state.row).length > 0 ||
  "formula" in state.settings;
const propose = (offer) => update({ offers: [...state.offers, offer] });

function receive({ saved, offer }) {
  if (saved) return update({ saved, tab: "model", checkup: null });
  return offer.refusal || state.table || state.saved ? propose(offer) : openTable(offer);
}

const isAlike = (columns, other) =>
  2 * columns.filter((name) => other.columns?.includes(name)).length > columns.length;
const without = (id) => state.offers.filter((offer) => offer.id !== id);

export async function openTable({ id, name, columns = [] }) {
  abandon();
  // A fit of the old table would hold up the new one.
  await post("cancel");
  await work("Opening", "open", { rows: id });
  for (const other of without(id)) if (!isAlike(columns, other)) dismiss(other);
  refit(
    {},
    { ...NO_TABLE, phase: "working", table: { id, name }, offers: without(id), columnFilter: "" },
  );
}

export function dismiss({ id }) {
  update({ offers: without(id) });
  return post("close", { rows: id });
}

export function closeSaved() {
  const { id } = state.saved;
  update({ saved: null, checkup: null, tab: "model" });
  return post("close", { saved: id });
}

// A click that ends some typing comes just after the change, so this waits for that change's fit.
async function requestFor(extras) {
  if (!state.saved && !(await settled())) throw new Refusal("There is no fit to use yet.");
  return { ...modelRequest(state), ...extras };
}

export async function score({ id }) {
  update({
    checkup: await ask("Scoring", "score", await requestFor({ rows: id })),
    tab: "checkup",
  });
}

// The server's route has the name of the file.
export async function download(name, extras) {
  const reply = await work(`Writing ${name}`, name, await requestFor(extras));
  const href = URL.createObjectURL(await reply.blob());
  element("a", { href, download: name }).click();
  setTimeout(URL.revokeObjectURL, URL_LIFE_MS, href);
  const html = JSON.parse(reply.headers.get("X-Notes"));
  if (html) update({ notice: { html } });
}
