// A [data-copy] button copies the text before it.

document.addEventListener("click", async ({ target }) => {
  if (!target.matches("[data-copy]")) return;
  const source = target.previousElementSibling;
  // If the browser refuses the clipboard, the text is at least ready for Ctrl-C.
  getSelection().selectAllChildren(source);
  await navigator.clipboard.writeText(source.textContent);
  target.textContent = "Copied";
  setTimeout(() => (target.textContent = "Copy"), 1500);
});
