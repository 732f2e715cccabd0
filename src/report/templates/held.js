// The two held points, A and B. They are kept in the address, so going back, reloading and a shared link restore them.
const choices = [byId("first"), byId("second")];
let held;
// The focus returns to this mark or button when the panel is left by the keyboard.
let opener = null;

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

function openPanel(key, openedBy) {
  opener = openedBy;
  hold(key === held[1] ? held : [held[1], key]);
  setPanelOpen(true);
  scrollClearOfPanel(openedBy);
}

const holdMark = (mark) => openPanel(mark.dataset.key, mark);

function showResult(event) {
  openPanel(data.initial[1], event.currentTarget);
  panel.focus({ preventScroll: true });
}

function goToSentences(event) {
  // The address holds the two points, so the link must not replace it.
  event.preventDefault();
  setPanelOpen(false);
  byId("sentence-view").scrollIntoView();
  byId("sentence-view").focus({ preventScroll: true });
}

function showAddressed() {
  const keys = location.hash.slice(1).split(",");
  show(keys.length === 2 && keys.every((key) => Object.hasOwn(data.decodes, key)) ? keys : data.initial);
}

// Moving the focus scrolls the page, so a reader who closes the panel with a pointer is spared that.
function leavePanel(isByKeyboard) {
  if (isByKeyboard && panel.contains(document.activeElement)) {
    opener?.focus();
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
byId("show-result").textContent = `Show the config: ${data.decodes[data.initial[1]].label}`;
byId("show-result").addEventListener("click", showResult);
byId("to-sentences").addEventListener("click", goToSentences);
byId("close").addEventListener("click", (event) => leavePanel(event.detail === 0));
document.addEventListener("keydown", (event) => event.key === "Escape" && leavePanel(true));
// By the time that Tab comes up, the browser has done its own scrolling. A held key never comes up.
document.addEventListener("keyup", (event) => event.key === "Tab" && scrollClearOfPanel(event.target));
document.addEventListener("focusin", ({ target }) => target.matches(":focus-visible") && scrollClearOfPanel(target));
addEventListener("hashchange", showAddressed);
showAddressed();
