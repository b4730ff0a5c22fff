// Drawing what stays in sight: progress, errors, a remedy's effect, and files that wait.

import { button, byId, element, worded } from "./dom.js";
import { comparison } from "./fits.js";
import { roleOf } from "./options.js";
import { whenChanged } from "./store.js";

function fill(id, ...parts) {
  byId(id).hidden = !parts.length;
  byId(id).replaceChildren(...parts);
}

const drawBusy = whenChanged((busy) => {
  byId("busy").hidden = !busy;
  byId("task").textContent = busy?.text ?? "";
  if (busy?.share) byId("progress").value = busy.share;
  else byId("progress").removeAttribute("value");
});

const drawError = whenChanged((error, account, settings, result) => {
  if (!error) return fill("error");
  const isNamed = ({ name, refused }) =>
    refused &&
    name !== settings.target &&
    !roleOf(name, settings) &&
    error.message.includes(`"${name}"`);
  const ways =
    account?.columns
      .filter(isNamed)
      .map(({ name }) => button(`Leave "${name}" out`, { leaveOut: name })) ?? [];
  if (
    error.html?.includes('data-control="categorical"') &&
    error.message.startsWith(`Column "${settings.target}"`)
  ) {
    ways.push(button("Predict its values as classes", { asCategory: settings.target }));
  }
  if (result && result.from.settings !== settings)
    ways.push(button("Go back to the last fit", { action: "back" }));
  fill("error", worded(error), ...ways);
});

const drawNotice = whenChanged((notice) =>
  notice
    ? fill("notice", worded(notice), button("Close", { action: "closeNotice" }))
    : fill("notice"),
);

const drawRemedied = whenChanged((remedied, result) => {
  if (!remedied || !result) return fill("remedied");
  const { before, finding } = remedied;
  const text = element("span", {}, comparison(before.summary, result.summary, finding));
  fill(
    "remedied",
    text,
    button("Undo", { fit: before.number }),
    button("Close", { action: "closeRemedied" }),
  );
  // The button that was pressed has gone with its finding.
  byId("remedied").focus({ preventScroll: true });
});

function offerCard({ id, name, refusal }, hasModel, table) {
  const choice = (text, action) => button(text, { action, rows: id });
  const uses = hasModel
    ? [choice("Predict these rows", "predictRows"), choice("Score on them", "scoreRows")]
    : [];
  const loss = table ? [element("small", {}, `Opening it closes ${table.name} and its fits.`)] : [];
  const parts = refusal
    ? [element("span", {}, refusal), choice("Open it anyway, to set that", "openRows")]
    : [
        element("span", {}, "What should be done with ", element("b", {}, name), "?"),
        ...uses,
        choice("Open as a new table", "openRows"),
      ];
  return element(
    "div",
    { className: refusal ? "card refused" : "card", role: "group", ariaLabel: name },
    ...parts,
    choice("Close", "dismissRows"),
    ...loss,
  );
}

const drawOffers = whenChanged((offers, hasModel, table) =>
  fill("offers", ...offers.map((offer) => offerCard(offer, hasModel, table))),
);

export function drawNotices({
  busy,
  error,
  notice,
  remedied,
  offers,
  account,
  settings,
  result,
  saved,
  phase,
  table,
}) {
  drawBusy(busy);
  drawError(saved ? null : error, account, settings, result);
  drawNotice(notice);
  drawRemedied(phase === "fitted" && !saved ? remedied : null, result);
  drawOffers(offers, Boolean(saved ?? result), table);
}
