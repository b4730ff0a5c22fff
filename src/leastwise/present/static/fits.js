// Drawing the list of this table's fits, and setting two of them side by side.

import { button, byId, element } from "./dom.js";
import { whenChanged } from "./store.js";

const PARTS = { cv: "Cross-validated", holdout: "Holdout", train: "Training" };

function caveat(before, after, finding) {
  if (finding === "leak")
    return " If that column did leak, the earlier score was flattered and this is the honest one.";
  if (before.split !== after.split)
    return " The rows are split differently, so this is another test, not a better or worse model.";
  if (before.rows === after.rows) return "";
  return ` The rows differ: ${before.rows.toLocaleString("en")} before, ${after.rows.toLocaleString("en")} now.`;
}

// The first score that both have, on the rows that say most.
export function comparison(before, after, finding) {
  const note = caveat(before, after, finding);
  const first = ({ scores }) => {
    const part = Object.keys(PARTS).find((each) => each in scores);
    return `${PARTS[part].toLowerCase()} ${Object.entries(scores[part])[0].join(" ")}`;
  };
  for (const [part, words] of Object.entries(PARTS)) {
    const [then, now] = [before.scores[part], after.scores[part]];
    const label = Object.keys(now ?? {}).find((each) => then?.[each]);
    if (label && before.target === after.target)
      return `${words} ${label}: ${then[label]} before, ${now[label]} now.${note}`;
  }
  return `Before: ${first(before)}. Now: ${first(after)}. These are different measures.${note}`;
}

function line({ key, number, summary, edition }, shownKey, nowEdition, label) {
  const score = (part) => {
    const own = summary.scores[part] ?? {};
    const name = label in own ? label : Object.keys(own)[0];
    return name ? `${name} ${own[name]}` : "";
  };
  const back = Object.assign(button("Return", { fit: number }), {
    ariaLabel: `Return to fit ${number}`,
  });
  const settings = [
    summary.settings,
    ...(edition === nowEdition ? [] : ["before the file changed"]),
  ].join(" · ");
  const cells = [
    key === shownKey ? "shown" : back,
    score("cv"),
    score("holdout"),
    summary.rows.toLocaleString("en"),
    summary.target,
    settings,
  ];
  const row = element(
    "tr",
    {},
    element("th", { scope: "row" }, number),
    ...cells.map((cell) => element("td", {}, cell)),
  );
  row.classList.toggle("lw-fairest", key === shownKey);
  return row;
}

export const drawFits = whenChanged((fits, shownKey, edition) => {
  // One measure for all, as far as they have it.
  const label = Object.keys(fits[0]?.summary.scores.train ?? {})[0];
  byId("fit-list").replaceChildren(
    ...fits.toReversed().map((fit) => line(fit, shownKey, edition, label)),
  );
  byId("fit-count").textContent = fits.length || "";
});
