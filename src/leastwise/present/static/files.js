// Files coming in, by the picker or a drop, and going out as downloads.

import { byId, element } from "./dom.js";
import { Refusal, work } from "./server.js";

const URL_LIFE_MS = 60_000;

export function onFile(listener) {
  const picker = byId("file");
  for (const button of document.querySelectorAll("[data-open=file]")) {
    button.addEventListener("click", () => picker.click());
  }
  picker.addEventListener("change", () => {
    listener(picker.files[0]);
    // So that choosing the same file again, once it is edited, is a change too.
    picker.value = "";
  });
  for (const type of ["dragover", "dragleave", "drop"]) {
    addEventListener(type, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      document.body.classList.toggle("dropping", type === "dragover");
      if (type === "drop") listener(event.dataTransfer.files[0]);
    });
  }
}

export function upload(file) {
  const most = Number(document.body.dataset.uploadBytes);
  if (file.size > most) {
    throw new Refusal(`"${file.name}" is over ${most / 1e9} GB. Give its path to leastwise serve instead.`);
  }
  return work("Uploading", `upload?${new URLSearchParams({ name: file.name })}`, file);
}

// The server's route for "model.json" is "model".
export async function download(name, request) {
  const reply = await work(`Writing ${name}`, name.split(".")[0], request);
  const href = URL.createObjectURL(await reply.blob());
  element("a", { href, download: name }).click();
  setTimeout(URL.revokeObjectURL, URL_LIFE_MS, href);
}
