// The labelling page's keys. Each one presses the button that bears it, so the form stays the only way to save.

const desk = document.getElementById("desk");
// Nobody reads a case this fast: the same press again so soon is a slip, and would label the next case unread.
const DOUBLE_PRESS_MS = 200;
let previous = { key: null, time: -Infinity };

function keyOf(event) {
  // Shift, never Caps Lock, makes a capital. On other alphabets the key's place stands for its letter.
  const letter = /^[a-z]$/i.test(event.key) ? event.key : /^\p{L}$/u.test(event.key) && event.code.match(/^Key(.)$/)?.[1];
  if (!letter) return event.key;
  return event.shiftKey ? letter.toUpperCase() : letter.toLowerCase();
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (event.target.matches("textarea")) {
    if (event.key === "Escape" || (event.key === "Enter" && !event.shiftKey)) {
      event.preventDefault();
      event.target.blur();
    }
    return;
  }
  const key = keyOf(event);
  const target = desk.querySelector(`[data-key="${CSS.escape(key)}"]`);
  if (!target) return;
  event.preventDefault();
  if (target.matches("textarea")) return target.focus();
  const slip = key === previous.key && event.timeStamp - previous.time < DOUBLE_PRESS_MS;
  const hidden = key !== "?" && document.querySelector("#help:popover-open");
  if (event.repeat || slip || hidden) return;
  previous = { key, time: event.timeStamp };
  target.click();
});

desk.addEventListener("click", (event) => {
  const button = event.target.closest('[name="label"]');
  if (!button) return;
  if (event.detail === 2) return event.preventDefault();
  desk.querySelector(".chosen")?.classList.remove("chosen");
  button.classList.add("chosen");
});

desk.addEventListener("htmx:afterSwap", () => {
  window.scrollTo(0, 0);
  const said = ["saved", "progress"].map((id) => document.getElementById(id)?.textContent);
  document.getElementById("said").textContent = said.filter(Boolean).join(". ");
});

window.addEventListener("beforeunload", (event) => {
  if (desk.querySelector(".chosen") && document.getElementById("fault").hidden) event.preventDefault();
});
