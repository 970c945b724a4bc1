// Choosing or dropping files goes straight on to their preview, which stores nothing.

const form = document.getElementById("upload");
const input = form.querySelector("[type=file]");

function showSending(sending) {
  form.querySelector(".idle").hidden = sending;
  form.querySelector(".sending").hidden = !sending;
}

form.querySelector("button").hidden = true;
input.addEventListener("change", () => {
  if (!input.files.length) return;
  showSending(true);
  form.requestSubmit();
});
input.addEventListener("dragenter", () => form.classList.add("over"));
for (const name of ["dragleave", "drop"]) input.addEventListener(name, () => form.classList.remove("over"));
// The Back button brings the page back as it was left, and the same files could then not be chosen again.
addEventListener("pageshow", (event) => {
  if (!event.persisted) return;
  form.reset();
  showSending(false);
});
