// A live update must not close what the reader has opened, or pull the page from under them.
Idiomorph.defaults.callbacks.beforeAttributeUpdated = (name) => name !== "open";

let wasAtEnd = false;
document.addEventListener("htmx:beforeSwap", () => {
  wasAtEnd = location.hash === "#end" && innerHeight + scrollY >= document.body.scrollHeight - 80;
});
document.addEventListener("htmx:afterSettle", () => {
  // A morph keeps elements and changes their attributes, which htmx then has to read again.
  htmx.process(document.body);
  if (wasAtEnd) scrollTo(0, document.body.scrollHeight);
});
document.addEventListener("htmx:afterRequest", (event) => {
  document.getElementById("offline").hidden = Boolean(event.detail.successful);
});

// Enter sends, as in any chat, and Shift+Enter starts a new line.
document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && !event.shiftKey && !event.isComposing && event.target.matches("textarea")) {
    event.preventDefault();
    event.target.form.requestSubmit(event.target.form.querySelector("button"));
  }
});
