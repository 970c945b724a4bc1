// A press on a column's heading sorts a case's table by it.

document.addEventListener("click", (event) => {
  const heading = event.target.closest(".ledger .sort")?.parentElement;
  if (!heading) return;
  const direction = heading.ariaSort === "ascending" ? -1 : 1;
  for (const other of heading.parentElement.cells) other.ariaSort = null;
  heading.ariaSort = direction > 0 ? "ascending" : "descending";
  // Made only now: a page's first collator takes some milliseconds.
  const collator = new Intl.Collator(undefined, { numeric: true });
  const body = heading.closest("table").tBodies[0];
  const rows = [...body.rows].sort((first, second) => {
    const [a, b] = [first.cells[heading.cellIndex], second.cells[heading.cellIndex]];
    return direction * (a.dataset.sort ? a.dataset.sort - b.dataset.sort : collator.compare(a.textContent, b.textContent));
  });
  body.append(...rows);
});
