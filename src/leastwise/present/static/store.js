// The page's one state. Nothing else remembers anything that the user can see.

export const NO_TABLE = {
  table: null, // its id and name
  account: null, // how it reads: its rows, columns and sheets
  settings: {}, // by option; see options.js
  row: {}, // what was typed into "Try a prediction", by column
  fits: [], // those made so far, each with its settings and scores
  tab: "model",
  phase: "empty", // then working, previewed, fitted or failed
  result: null, // the last fit that finished, and the request that it answered
  preview: null, // its weights and scores at another λ
  error: null, // why the settings have no result
  remedied: null, // the fit that a remedy was applied to, and the finding that gave it
  threshold: null, // where that slider is being held
  browsing: { find: "", page: 0 },
  look: null, // the data's charts
  answer: null, // for the typed row
  checkup: null, // the model's scores on other rows
  saved: null, // a model file, which takes the place of the fit while it is open
};

export let state = {
  ...NO_TABLE,
  phase: "working",
  offers: [], // files that wait to be told what they are for
  notice: null,
  busy: null,
  columnFilter: "",
};
const listeners = [];

export function update(changes) {
  state = { ...state, ...changes };
  for (const listener of listeners) listener(state);
}

export const subscribe = (listener) => listeners.push(listener);

// Makes a function do nothing while its arguments are the same as last time.
export function whenChanged(action) {
  let last;
  return (...values) => {
    if (last?.every((value, at) => value === values[at])) return;
    last = values;
    action(...values);
  };
}
