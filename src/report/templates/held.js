// The two held points, A and B. They are kept in the address, so going back, reloading and a shared link restore them.
const choices = [byId("first"), byId("second")];
let held;
let lastMark = null;

function show(keys) {
  held = keys;
  choices.forEach((choice, side) => (choice.value = held[side]));
  for (const mark of marksIn(document)) {
    mark.classList.toggle("earlier", mark.dataset.key === held[0]);
    mark.classList.toggle("held", mark.dataset.key === held[1]);
    mark.setAttribute("aria-pressed", mark.dataset.key === held[1]);
  }
  showInPanel(held[1]);
  byId("sentences").replaceChildren(...compareSentences(held));
}

function hold(keys) {
  history.replaceState(null, "", `#${keys.join(",")}`);
  show(keys);
}

function holdMark(mark) {
  lastMark = mark;
  hold(mark.dataset.key === held[1] ? held : [held[1], mark.dataset.key]);
  setPanelOpen(true);
  scrollClearOfPanel(mark);
}

function showAddressed() {
  const keys = location.hash.slice(1).split(",");
  show(keys.length === 2 && keys.every((key) => Object.hasOwn(data.decodes, key)) ? keys : data.initial);
}

function leavePanel() {
  if (panel.contains(document.activeElement)) {
    lastMark?.focus();
  }
  setPanelOpen(false);
  showPreview(null);
}

for (const choice of choices) {
  const option = ([key, { label, scores }]) => new Option(`${label} (${scores[0]})`, key);
  choice.append(...Object.entries(data.decodes).map(option));
  choice.addEventListener("change", () => hold(choices.map(({ value }) => value)));
}
document.querySelectorAll("figure svg").forEach((figure) => prepareMarks(figure, holdMark));
byId("close").addEventListener("click", leavePanel);
document.addEventListener("keydown", (event) => event.key === "Escape" && leavePanel());
// By the time that Tab comes up, the browser has done its own scrolling. A held key never comes up.
document.addEventListener("keyup", (event) => event.key === "Tab" && scrollClearOfPanel(event.target));
document.addEventListener("focusin", ({ target }) => target.matches(":focus-visible") && scrollClearOfPanel(target));
addEventListener("hashchange", showAddressed);
showAddressed();
