// Several questions about one case: which one the next key answers, and answers that are not yet saved.
// Without this script they are plain radio buttons above a button that saves them.

const questions = {
  all: [],
  place: 0,
  // The places that were answered on this screen, in order, each with the answer that it had before.
  steps: [],

  get current() {
    return this.all[this.place];
  },

  // Call it whenever the desk has new content.
  open() {
    this.all = [...document.querySelectorAll(".question")];
    this.steps = [];
    if (!this.all.length) return;
    this.restore();
    document.getElementById("labelling").classList.add("stepping");
    document.getElementById("back").hidden = false;
    this.go(Math.max(this.firstOpen(), 0));
  },

  answerOf: (question) => question.querySelector(":checked"),

  firstOpen() {
    return this.all.findIndex((question) => !this.answerOf(question));
  },

  go(place) {
    this.place = place;
    for (const parts of [this.all, document.querySelectorAll(".guide")]) {
      parts.forEach((part, number) => part.classList.toggle("current", number === place));
    }
    document.getElementById("back").disabled = !place;
    document.getElementById("place").textContent = `${place + 1} / ${this.all.length}`;
    document.getElementById("said").textContent = this.current.querySelector("legend").textContent;
    // Only the list scrolls, so that the case stays where its reader left it.
    const list = this.current.parentElement;
    list.scrollTop = this.current.offsetTop - (list.clientHeight - this.current.offsetHeight) / 2;
    this.before = this.all.map(this.answerOf);
  },

  // Mark this answer and go on. Gives whether that was the last, so that they are all being saved.
  answer(radio) {
    const place = this.all.indexOf(radio.closest(".question"));
    this.steps.push([place, this.before[place]]);
    radio.checked = true;
    this.keep();
    const [open, last] = [this.firstOpen(), place === this.all.length - 1];
    const done = open < 0 && (last || !this.before[place]);
    this.go(done ? place : last ? open : place + 1);
    if (done) document.getElementById("save").click();
    return done;
  },

  back() {
    this.go(Math.max(this.place - 1, 0));
  },

  // Take back the last answer on this screen. Gives whether there was one.
  undo() {
    if (!this.steps.length) return false;
    const [place, earlier] = this.steps.pop();
    this.answerOf(this.all[place]).checked = false;
    if (earlier) earlier.checked = true;
    this.keep();
    this.go(place);
    return true;
  },

  // Answers are kept in this tab until they are saved, so that they outlive an undo, a reload or another page.
  // A change to saved labels is not: it must never pass for what is stored.
  draftName() {
    const form = document.getElementById("labelling");
    const changing = form.querySelector('[name^="replaces"]');
    return !changing && `answers:${form.closest("#desk").dataset.person}:${form.elements.case.value}`;
  },

  // An answer belongs to its criterion and to the version of the rubric that was read.
  slot(question) {
    const { name, value } = question.querySelector('[type="hidden"]');
    return `${name}:${value}`;
  },

  keep() {
    const answers = this.all.map((question) => [this.slot(question), this.answerOf(question)?.value]);
    if (this.draftName()) sessionStorage.setItem(this.draftName(), JSON.stringify(Object.fromEntries(answers)));
  },

  restore() {
    const kept = JSON.parse((this.draftName() && sessionStorage.getItem(this.draftName())) || "{}");
    for (const question of this.all) {
      for (const radio of question.querySelectorAll('[type="radio"]')) {
        if (radio.value === kept[this.slot(question)]) radio.checked = true;
      }
    }
  },

  forget() {
    if (this.all.length && this.draftName()) sessionStorage.removeItem(this.draftName());
  },

  get changed() {
    return this.all.some((question) => this.answerOf(question)?.defaultChecked === false) && !this.draftName();
  },
};
