// From the settings to the options of a fit. A setting is named after its option, except for
// `insisted` (identifiers to use anyway), `second_cluster` and `first_levels`.

import { byId } from "./dom.js";

const { needs: NEEDS, reading: READING } = JSON.parse(byId("rules").textContent);
const ROLE_LISTS = ["exclude", "categorical", "increasing", "decreasing", "absorb", "insisted"];
// A column with one of these duties is no feature; with one of the others it may be a fixed effect.
const SOLE_DUTIES = ["target", "weights", "exposure", "offset", "trials", "fold_column"];
const DUTIES = [...SOLE_DUTIES, "group", "cluster", "second_cluster", "time"];
// What the user has said of the table, which no preset touches.
const OF_THE_TABLE = [
  ...READING,
  ...DUTIES,
  ...ROLE_LISTS,
  "formula",
  "where",
  "positive",
  "weights_are",
];
// After one of these changes, a λ that the user chose no longer means the same, or is not wanted.
const RESCALING = ["target", "formula", "loss", "penalty", "flexible", "grid", "select"];

const picked = (object, test) =>
  Object.fromEntries(Object.entries(object).filter(([name, value]) => test(name, value)));

export function applies(name, settings) {
  const holds = ([other, values]) =>
    values === true ? other in settings : values.includes(settings[other] ?? null);
  return NEEDS[name]?.some((condition) => Object.entries(condition).every(holds)) ?? true;
}

// A formula with no dot names every column that it uses.
export const listsColumns = ({ formula }) =>
  Boolean(formula) && !/~(.*[\s+(*:-])?\.([\s+)*:^|-]|$)/s.test(formula);

// The settings that have a say. The others are hidden, and kept for when they have one again.
function inEffect(settings) {
  const active = picked(settings, (name) => applies(name, settings));
  if (active.formula) delete active.target;
  if ("strength" in active) for (const name of ["grid", "select"]) delete active[name];
  return active;
}

// By column.
export function duties(settings) {
  const active = inEffect(settings);
  return new Map(
    DUTIES.toReversed()
      .filter((duty) => duty in active)
      .map((duty) => [active[duty], duty]),
  );
}

export const isSoleDuty = (duty) => SOLE_DUTIES.includes(duty);
export const readingOptions = (settings) => picked(settings, (name) => READING.includes(name));

export function fitOptions({ settings, account }) {
  const active = inEffect(settings);
  const { second_cluster, first_levels, ...options } = picked(
    active,
    (name) => !ROLE_LISTS.includes(name),
  );
  const busy = duties(settings);
  const free = account.columns.filter(({ name }) => !busy.has(name));
  const having = (role, columns = free) =>
    columns.map(({ name }) => name).filter((name) => active[role]?.includes(name));
  const lists = {
    exclude: listsColumns(active) ? [] : having("exclude"),
    categorical: having(
      "categorical",
      account.columns.filter(({ name }) => (busy.get(name) ?? "target") === "target"),
    ),
    increasing: having("increasing"),
    decreasing: having("decreasing"),
    absorb: having(
      "absorb",
      account.columns.filter(({ name }) => !isSoleDuty(busy.get(name))),
    ),
  };
  const isUsed = ({ name, role, refused }) =>
    !lists.exclude.includes(name) &&
    !lists.absorb.includes(name) &&
    (role !== "unused" || refused || roleOf(name, settings));
  const used = free.filter(isUsed);
  // A column that looks like an identifier is used only if it is named as a feature.
  if (!active.formula && having("insisted").length)
    Object.assign(lists, { features: used.map(({ name }) => name), exclude: [] });
  if (options.cluster && second_cluster) options.cluster = [options.cluster, second_cluster];
  const firsts = used
    .filter(({ first_level }) => first_level !== null)
    .map(({ name, first_level }) => [name, first_level]);
  if (first_levels && !active.formula && firsts.length)
    options.reference = { ...Object.fromEntries(firsts), ...options.reference };
  const all = { ...options, ...picked(lists, (_, names) => names.length) };
  return Object.fromEntries(Object.entries(all).sort(([one], [other]) => one.localeCompare(other)));
}

// Two states with the same key have the same fit.
export const fitKey = (state) =>
  state.account && JSON.stringify([state.table.id, state.account.edition, fitOptions(state)]);
export const isCurrent = (state) =>
  Boolean(state.result) && !state.error && state.result.key === fitKey(state);

// What a request needs, to reach the model that is on the page.
export const modelRequest = (state) => ({
  table: state.table?.id,
  options: state.account ? fitOptions(state) : {},
  saved: state.saved?.id,
});

// In `changes`, null is the default.
export function changed(settings, changes) {
  const moves = (name) => name in changes && (changes[name] ?? null) !== (settings[name] ?? null);
  const lapsed = {};
  if (RESCALING.some(moves)) lapsed.strength = null;
  if (moves("target")) {
    // Codes that were features are not thereby classes to predict, nor the other way round.
    const categorical = settings.categorical?.filter(
      (name) => name !== changes.target && name !== settings.target,
    );
    Object.assign(lapsed, {
      positive: null,
      threshold: null,
      categorical: categorical?.length ? categorical : null,
    });
  }
  return picked({ ...settings, ...lapsed, ...changes }, (_, value) => value !== null);
}

export function remedied({ settings, account }, { features, ...changes }) {
  if (features) {
    const others = account.columns
      .map(({ name }) => name)
      .filter((name) => !features.includes(name));
    Object.assign(changes, {
      exclude: others,
      insisted: settings.insisted?.filter((name) => features.includes(name)) ?? null,
    });
  }
  if (changes.reference === null) changes.first_levels = null;
  return changed(settings, changes);
}

export const withPreset = (settings, preset) => ({
  ...picked(settings, (name) => OF_THE_TABLE.includes(name)),
  ...preset,
});

// The list that a column is in, or undefined if it has the role that its cells gave it.
export const roleOf = (name, settings) => ROLE_LISTS.find((list) => settings[list]?.includes(name));

export function withRole(settings, name, role) {
  const lists = ROLE_LISTS.map((list) => {
    const names = [
      ...(settings[list] ?? []).filter((each) => each !== name),
      ...(list === role ? [name] : []),
    ];
    return [list, names.length ? names : null];
  });
  return changed(settings, Object.fromEntries(lists));
}

// For a table as it has just been read: a target, the sheet, and no duty for a column that it lacks.
export function suitedTo(settings, { columns, target, sheet }) {
  const names = new Set(columns.map(({ name }) => name));
  const changes = Object.fromEntries(
    DUTIES.filter((duty) => duty in settings && !names.has(settings[duty])).map((duty) => [
      duty,
      null,
    ]),
  );
  if (!names.has(settings.target)) changes.target = target;
  if (sheet && !settings.sheet) changes.sheet = sheet;
  return Object.keys(changes).length ? changed(settings, changes) : settings;
}
