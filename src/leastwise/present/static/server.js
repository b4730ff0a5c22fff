// Requests to the server, with progress, cancelling and errors shown in the page.

import { byId, element } from "./dom.js";

const PATIENCE_MS = 300;
const POLL_MS = 200;
const open = new Set();

export class Refusal extends Error {
  constructor(message, remedy = {}) {
    super(message);
    this.remedy = remedy;
  }
}

export async function post(path, body, signal) {
  const sent = body instanceof Blob ? body : JSON.stringify(body);
  const response = await fetch(path, { method: "POST", body: sent, signal }).catch((error) => {
    throw new Refusal(
      error.name === "AbortError"
        ? "Stopped before it finished."
        : "The workbench does not answer. Is leastwise serve still running?",
    );
  });
  if (response.ok) return response;
  const isJson = response.headers.get("content-type") === "application/json";
  const { error, remedy } = isJson ? await response.json() : { error: await response.text() };
  throw new Refusal(error, remedy);
}

// A request that may take long enough to need a progress bar.
export async function work(task, path, body) {
  const request = new AbortController();
  open.add(request);
  const patience = setTimeout(showProgress, PATIENCE_MS, task, request);
  try {
    return await post(path, body, request.signal);
  } finally {
    clearTimeout(patience);
    open.delete(request);
    if (!open.size) byId("busy").hidden = true;
  }
}

async function showProgress(task, request) {
  const now = await post("progress").then((reply) => reply.json(), () => null);
  if (!open.has(request)) return;
  const counts = now && [now.done, now.total].filter((count) => count !== null);
  byId("task").textContent = now
    ? `${now.task}: ${counts.map((count) => count.toLocaleString("en")).join(" of ")} ${now.unit}`
    : `${task}…`;
  if (now?.total) byId("progress").value = now.done / now.total;
  else byId("progress").removeAttribute("value");
  byId("busy").hidden = false;
  setTimeout(showProgress, POLL_MS, task, request);
}

export function showError(error) {
  byId("error").hidden = !error;
  byId("error").textContent = error?.message ?? "";
  if (error && !(error instanceof Refusal)) throw error;
  if (error && Object.keys(error.remedy).length) {
    const button = element("button", { type: "button" }, "Fix it and fit again");
    button.dataset.remedy = JSON.stringify(error.remedy);
    byId("error").append(" ", button);
  }
}

byId("cancel").addEventListener("click", () => {
  for (const request of open) request.abort();
  post("cancel").catch(showError);
});
