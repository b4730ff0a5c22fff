// Drawing the list of columns, each with its role.

import { byId, counted, element, setChoices } from "./dom.js";
import { duties, isSoleDuty, listsColumns, roleOf } from "./options.js";
import { whenChanged } from "./store.js";

const MOST_LISTED = 200;
const FILTERED_FROM = 13;
const WORDS = {
  categorical: "category",
  increasing: "only rising",
  decreasing: "only falling",
  absorb: "fixed effect",
  exclude: "left out",
  insisted: "use anyway",
  unused: "left out",
  refused: "unreadable",
  fold_column: "folds",
  second_cluster: "cluster",
};
const ALTERNATIVES = {
  number: ["increasing", "decreasing", "categorical", "absorb", "exclude"],
  date: ["increasing", "decreasing", "categorical", "exclude"],
  category: ["absorb", "exclude"],
  unused: ["insisted", "categorical", "absorb"],
  refused: ["categorical", "exclude"],
};

// The words for the role that it has unless it is given another, and those others.
function roles({ name, role, refused }, duty, settings, fitted) {
  if (duty === "target") return [duty, ["categorical"]];
  if (duty) return [duty, isSoleDuty(duty) ? [] : ["absorb"]];
  const own = refused ? "refused" : role;
  const others = ALTERNATIVES[own].filter((each) => each !== "insisted" || !settings.formula);
  const inFit = fitted?.[name];
  if (inFit === "target" || (inFit === "absorb" && roleOf(name, settings) !== "absorb"))
    return [inFit, []];
  if (!listsColumns(settings)) return [own, others];
  if (inFit === "unused") return ["not used", ["absorb"]];
  return [(!roleOf(name, settings) && inFit) || own, others.filter((each) => each !== "exclude")];
}

function item({ name, missing }) {
  const gaps = missing ? [" ", element("small", {}, counted(missing, "gap"))] : [];
  const picker = element("select", { ariaLabel: `Role of ${name}` });
  picker.dataset.roleOf = name;
  return element(
    "li",
    {},
    element("label", {}, element("span", { title: name }, name, ...gaps), picker),
  );
}

const drawList = whenChanged((account, filter) => {
  const columns = account?.columns ?? [];
  const matching = columns.filter(({ name }) => name.toLowerCase().includes(filter.toLowerCase()));
  const hidden = matching.length - MOST_LISTED;
  byId("columns").replaceChildren(...matching.slice(0, MOST_LISTED).map(item));
  byId("more-columns").textContent =
    hidden > 0 ? `Search to reach ${counted(hidden, "more column")}.` : "";
  byId("column-filter").hidden = columns.length < FILTERED_FROM;
  byId("column-filter").value = filter;
});

export const drawColumns = whenChanged((settings, account, result, filter) => {
  drawList(account, filter);
  const columns = new Map(account?.columns.map((column) => [column.name, column]));
  const busy = duties(settings);
  // Only a fit can say what a formula makes of each column.
  const fitted =
    settings.formula && result?.from.settings.formula === settings.formula ? result.roles : null;
  for (const picker of byId("columns").querySelectorAll("select")) {
    const name = picker.dataset.roleOf;
    const [own, others] = roles(columns.get(name), busy.get(name), settings, fitted);
    const chosen = others.find((role) => role === roleOf(name, settings)) ?? "";
    setChoices(picker, [["", WORDS[own] ?? own], ...others.map((role) => [role, WORDS[role]])]);
    picker.value = chosen;
    picker.disabled = !others.length;
    picker.previousSibling.classList.toggle(
      "unused",
      chosen === "exclude" || (!chosen && /unused|not used/.test(own)),
    );
  }
});
