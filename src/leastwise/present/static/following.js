// Requests that follow from the state: what the open tab shows, and what a reload must give back.

import { Refusal } from "./dom.js";
import { readNumber } from "./numbers.js";
import { applies, fitKey, isCurrent, modelRequest, readingOptions } from "./options.js";
import { ask, post } from "./server.js";
import { state, update, whenChanged } from "./store.js";

function lookOptions({ settings, result }) {
  const sizes = ["exposure", "trials"]
    .filter((name) => applies(name, settings))
    .map((name) => [name, settings[name]]);
  const target = settings.formula && result ? result.target : settings.target;
  return { ...readingOptions(settings), ...Object.fromEntries(sizes), target };
}

export const lookKey = (state) =>
  JSON.stringify([state.table?.id, state.account, lookOptions(state), state.browsing]);

export const answerKey = (state) => JSON.stringify([state.saved?.id ?? fitKey(state), state.row]);
export const canAnswer = (state) => Boolean(state.saved) || isCurrent(state);

// A request's failure is its answer. An answer to an outdated question is dropped.
function loader(part, keyOf, request) {
  let asked;
  return async () => {
    const key = keyOf(state);
    if (key === asked || key === state[part]?.key) return;
    asked = key;
    const found = await request().catch((error) => {
      if (!(error instanceof Refusal)) throw error;
      return { refusal: error };
    });
    if (key !== asked) return;
    asked = null;
    update({ [part]: { ...found, key } });
  };
}

function typedRow() {
  const { fields } = state.saved ?? state.result;
  const cell = ({ name, role }) => {
    try {
      return [name, role === "number" ? readNumber(state.row[name]) : state.row[name] || null];
    } catch (error) {
      throw new Refusal(`${name}: ${error.message}`);
    }
  };
  return Object.fromEntries(fields.filter(({ name }) => Object.hasOwn(state.row, name)).map(cell));
}

const loadLook = loader("look", lookKey, () =>
  ask("Drawing", "look", { table: state.table.id, options: lookOptions(state), ...state.browsing }),
);
const loadAnswer = loader("answer", answerKey, async () =>
  ask("Predicting", "predict", { ...modelRequest(state), row: typedRow() }),
);

const keep = whenChanged((table, settings, row, fits, tab, offers) => {
  const kept = { settings, row, fits, offers, tab: tab === "checkup" ? "model" : tab };
  // If the server has gone, the next action says so.
  post("keep", { table: table?.id, kept, sent: performance.timeOrigin + performance.now() }).catch(
    () => {},
  );
});

export function follow({ table, settings, row, fits, tab, offers, account }) {
  keep(table, settings, row, fits, tab, offers);
  if (tab === "data" && account) loadLook();
  if (tab === "trial" && canAnswer(state)) loadAnswer();
}
