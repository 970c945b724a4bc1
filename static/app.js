// What every page shares: a request that fails is said in words, text can be copied with one press, and menus close.

const fault = document.getElementById("fault");
// The page is whole without such a part, so its fate is no news.
const isOptional = (event) => event.detail.elt.hasAttribute("data-optional");

function showFault(event, sentence) {
  if (isOptional(event)) return;
  const lead = event.detail.elt.closest("[data-fault]")?.dataset.fault ?? "";
  fault.textContent = `${lead} ${sentence}`;
  fault.hidden = false;
}

for (const name of ["htmx:sendError", "htmx:timeout"]) {
  document.addEventListener(name, (event) => showFault(event, fault.dataset.unreachable));
}

document.addEventListener("htmx:responseError", (event) => {
  const { xhr } = event.detail;
  const ours = xhr.getResponseHeader("Content-Type")?.startsWith("text/plain");
  showFault(event, ours ? xhr.responseText : fault.dataset.failed.replace("{status}", xhr.status));
});

document.addEventListener("htmx:afterRequest", (event) => {
  if (event.detail.successful && !isOptional(event)) fault.hidden = true;
});

document.addEventListener("click", async (event) => {
  const button = event.target.closest("[data-copy]");
  if (!button) return;
  const source = document.getElementById(button.dataset.copy);
  source.select();
  await navigator.clipboard.writeText(source.value);
  button.textContent = button.dataset.copied;
});

function closeMenus(except) {
  for (const menu of document.querySelectorAll(".menu[open]")) menu.open = menu === except;
}

document.addEventListener("click", (event) => closeMenus(event.target.closest(".menu")));
document.addEventListener("keydown", (event) => event.key === "Escape" && closeMenus());
