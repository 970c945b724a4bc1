// The desk's count, which guesses nothing. An annotator's is the cases labelled, which every save brings. A reviewer's
// is the report's own, taken now and then, and the cases labelled since stand beside it until it is taken again.

document.addEventListener("htmx:afterSwap", (event) => {
  const count = document.getElementById("count");
  const labelled = document.querySelector("[data-labelled]").dataset.labelled.split(" ").map(Number);
  const taken = count.querySelector("details")?.dataset;
  const now = taken ? labelled[taken.place] : Math.min(...labelled);
  const since = taken ? now - taken.then : 0;
  // It is negative after an undo, and no number when the criteria have changed.
  const stale = taken && !(since >= 0 && since < taken.recountAfter);
  if (stale && event.target !== count) htmx.trigger(count, "recount");
  if (Number.isNaN(since)) return;

  const beside = document.getElementById("since");
  if (beside) {
    beside.hidden = since < 1;
    beside.querySelector("b").textContent = since;
  }
  const live = count.querySelector("[data-live] b");
  if (live) live.textContent = now.toLocaleString(document.documentElement.lang);
  const bar = count.querySelector("progress");
  if (bar) bar.value = Number(bar.dataset.then) + since;
});
