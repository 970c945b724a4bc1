// The labelling page: its keys, saves that get no answer, and notes that are not yet saved.
// A key presses the button that bears it, and so does a retry, so the form stays the only way to save.

const desk = document.getElementById("desk");
const waiting = document.getElementById("waiting");
const SLOW_MS = 1000;
const LONGEST_PAUSE_MS = 15000;
// Nobody reads a case this fast: the same press again so soon is a slip, and would label the next case unread.
// That holds only after a press that saves. Within a case, each press answers the next question however soon it comes.
const DOUBLE_PRESS_MS = 200;
const SCROLL_KEYS = [" ", "ArrowDown", "ArrowUp", "PageDown", "PageUp"];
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
      // On a case that is already labelled, no label follows that would carry the note.
      if (event.key === "Enter" && event.target.value !== event.target.defaultValue) noteSaver()?.click();
    }
    return;
  }
  if (SCROLL_KEYS.includes(event.key) && event.target === document.body) return scrollingPart()?.focus();
  const key = keyOf(event);
  const act = actOf(key, event.target);
  if (!act) return;
  event.preventDefault();
  const slip = key === previous.key && event.timeStamp - previous.time < DOUBLE_PRESS_MS;
  const hidden = key !== "?" && document.querySelector("#help:popover-open");
  if (event.repeat || slip || hidden) return;
  previous = { key: act() ? key : null, time: event.timeStamp };
});

// The first part of the case that does not fit. Once it has the focus, the browser lets those keys scroll it.
function scrollingPart() {
  return [...desk.querySelectorAll("section.long, .pane")].find((part) => part.scrollHeight > part.clientHeight);
}

// What this key does now, as a function that gives whether a second press so soon would be a slip.
function actOf(key, focused) {
  const bearer = `[data-key="${CSS.escape(key)}"]`;
  const question = questions.current;
  // Answers that are on their way can no longer be changed.
  const unlessSaving = (act) => () => Boolean(pending) || act();
  const keeps = key === "Enter" && !focused.matches("a, button, summary");
  const radio = question?.querySelector(keeps ? ":checked" : bearer);
  if (radio) return unlessSaving(() => questions.answer(radio));
  if (question && key === "Backspace") return unlessSaving(() => questions.back());
  if (key === "u" && questions.steps.length) return unlessSaving(() => questions.undo());
  const target = desk.querySelector(`${bearer}:not([type="radio"])`);
  if (target?.matches("textarea")) return () => target.focus();
  return target && (() => (target.click(), true));
}

function noteSaver() {
  return desk.querySelector('#save-note, form:has([name^="replaces"]) #save');
}

// The press that the server has not answered yet: its button, whether it is on its way, and how often it got no answer.
let pending = null;
let timer;

function announce(sentence) {
  waiting.textContent = sentence ?? "";
  waiting.hidden = !sentence;
}

desk.addEventListener("click", (event) => {
  if (event.target.matches('[type="radio"]')) return choose(event);
  const button = event.target.closest("button");
  if (button?.id === "back") questions.back();
  if (!button?.form || button.type !== "submit") return;
  if (questions.current && !button.name && questions.firstOpen() >= 0) {
    event.preventDefault();
    return questions.go(questions.firstOpen());
  }
  // While a label is in doubt, Undo still names the one before it.
  const otherAct = pending && pending.button.name !== button.name;
  if (event.detail === 2 || pending?.sent || otherAct) {
    event.preventDefault();
    return event.stopPropagation();
  }
  pending = { button, failures: pending?.failures ?? 0 };
  desk.querySelector(".chosen")?.classList.remove("chosen");
  button.classList.add("chosen");
}, { capture: true });

function choose(event) {
  // The second half of a double click on a case's last answer falls on the next case.
  if (pending || (event.detail === 2 && !questions.steps.length)) return event.preventDefault();
  // Arrow keys pass over answers on their way to one, so they only mark it.
  if (event.detail) return questions.answer(event.target);
  questions.keep();
  questions.go(questions.all.indexOf(event.target.closest(".question")));
}

// The count makes requests of its own, which say nothing about a save and must not disturb a reader.
function onRequest(name, listener) {
  desk.addEventListener(name, (event) => event.target.closest("#count") || listener(event));
}

onRequest("htmx:beforeSend", () => {
  if (!pending) return;
  pending.sent = true;
  clearTimeout(timer);
  if (!pending.failures) timer = setTimeout(() => announce(waiting.dataset.slow), SLOW_MS);
});

// The label may be stored all the same, so the page does not say that it failed. It asks again until it knows.
function retry(event) {
  event.stopPropagation();
  document.getElementById("fault").hidden = true;
  announce(waiting.dataset.unsure);
  clearTimeout(timer);
  pending.sent = false;
  timer = setTimeout(() => pending.button.click(), Math.min(1000 * 2 ** pending.failures++, LONGEST_PAUSE_MS));
}

function settle() {
  clearTimeout(timer);
  announce(null);
  pending = null;
}

for (const name of ["htmx:sendError", "htmx:timeout", "htmx:responseError"]) {
  onRequest(name, (event) => {
    if (!pending) return;
    const { status } = event.detail.xhr;
    if (status === 0 || status >= 500) return retry(event);
    // A refusal speaks only for this try. After one that got no answer, "Not saved" could be untrue.
    if (pending.failures) {
      event.target.dataset.fault = "";
      document.getElementById("undo")?.remove();
    }
    pending.button.classList.remove("chosen");
    settle();
  });
}

// A note is kept in this tab until it is saved, so that it outlives an undo, a reload or a visit to another page.
function draftName(note) {
  return `note:${desk.dataset.person}:${note.form.elements.case.value}`;
}

function restoreDraft() {
  const note = desk.querySelector('[name="note"]');
  if (note) note.value = sessionStorage.getItem(draftName(note)) ?? note.value;
}

desk.addEventListener("input", ({ target }) => {
  if (target.name === "note") sessionStorage.setItem(draftName(target), target.value);
});

onRequest("htmx:beforeSwap", (event) => {
  if (!event.detail.shouldSwap) return;
  const saved = pending && pending.button.name !== "undoes";
  const note = saved && pending.button.form.elements.note;
  if (saved) questions.forget();
  // What was typed after the press has not been sent.
  const sent = event.detail.requestConfig.formData.get("note");
  if (note && note.value === sent) sessionStorage.removeItem(draftName(note));
  settle();
});

onRequest("htmx:afterSwap", () => {
  // On a phone this leaves the header out of view, and more of the case in it.
  desk.scrollIntoView();
  restoreDraft();
  questions.open();
  const { address } = desk.querySelector("[data-address]").dataset;
  if (address !== location.pathname) history.replaceState(null, "", address);
  const said = [document.getElementById("saved")?.textContent];
  said.push(questions.current?.querySelector("legend").textContent);
  document.getElementById("said").textContent = said.filter(Boolean).join(". ");
});

window.addEventListener("beforeunload", (event) => {
  const note = noteSaver()?.form.elements.note;
  if (pending || questions.changed || (note && note.value !== note.defaultValue)) event.preventDefault();
});

restoreDraft();
questions.open();
