// The desk's count. It rises with each label at once, and is fetched afresh only now and then: were it fetched after
// every label, it would tell how that case had been answered by a colleague.

const RECOUNT_AFTER = 10;

document.addEventListener("htmx:afterSwap", (event) => {
  const count = document.getElementById("count");
  const now = document.querySelector("[data-labelled]").dataset.labelled.split(" ").map(Number);
  const fetched = count.querySelector("details")?.dataset;
  let shown = Math.min(...now);
  if (fetched) {
    const since = now[fetched.place] - fetched.then;
    shown = Math.max(0, Number(fetched.counted) + ("grows" in fetched ? since : 0));
    // `since` is not a number when the criteria have changed.
    const stale = !(Math.abs(since) < RECOUNT_AFTER);
    const due = fetched.then < Number(fetched.due) && now[fetched.place] >= fetched.due;
    if ((stale || due) && event.target !== count) htmx.trigger(count, "recount");
    if (Number.isNaN(shown)) return;
    const countdown = count.querySelectorAll("[data-countdown]");
    const reached = Math.min(Math.max(0, since), countdown.length - 1);
    countdown.forEach((sentence, labels) => (sentence.hidden = labels !== reached));
  }
  document.getElementById("progress").textContent = shown.toLocaleString(document.documentElement.lang);
  count.querySelector("progress")?.setAttribute("value", shown);
});
