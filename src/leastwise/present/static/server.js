// Requests to the server, with progress and cancelling.

import { Refusal } from "./dom.js";
import { update } from "./store.js";

const PATIENCE_MS = 300;
const POLL_MS = 200;
const open = new Set();

export class Stopped extends Refusal {}

export async function post(path, body = {}, signal = null) {
  const sent = body instanceof Blob ? body : JSON.stringify(body);
  const response = await fetch(path, { method: "POST", body: sent, signal }).catch((error) => {
    if (error.name === "AbortError") throw new Stopped("Stopped before it finished.");
    throw new Refusal("The workbench does not answer. Is leastwise serve still running?");
  });
  if (response.ok) return response;
  const isJson = response.headers.get("content-type") === "application/json";
  const { error, html } = isJson ? await response.json() : { error: await response.text() };
  throw new (response.status === 409 ? Stopped : Refusal)(error, html);
}

// A request that may take long enough to need a progress bar.
export async function work(task, path, body) {
  const request = new AbortController();
  open.add(request);
  const patience = setTimeout(followProgress, PATIENCE_MS, task, request);
  try {
    return await post(path, body, request.signal);
  } finally {
    clearTimeout(patience);
    open.delete(request);
    if (!open.size) update({ busy: null });
  }
}

export const ask = async (task, path, body) => (await work(task, path, body)).json();

async function followProgress(task, request) {
  const now = await post("progress").then(
    (reply) => reply.json(),
    () => null,
  );
  if (!open.has(request)) return;
  const counts = now && [now.done, now.total].filter((count) => count !== null);
  const text = now
    ? `${now.task}: ${counts.map((count) => count.toLocaleString("en")).join(" of ")} ${now.unit}`
    : `${task}…`;
  update({ busy: { text, share: now?.total ? now.done / now.total : null } });
  setTimeout(followProgress, POLL_MS, task, request);
}

export function cancel() {
  for (const request of open) request.abort();
  return post("cancel");
}
