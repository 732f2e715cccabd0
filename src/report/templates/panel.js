// The panel, which shows the held point and hands over its file.
const panel = byId("detail");

function describeFile({ paths, command }) {
  const code = (text) => element("code", {}, text);
  if (paths.length === 0) {
    return ["No file on disk has these weights. In the working directory, this writes one: ", code(command)];
  }
  return ["File: ", code(paths[0]), ...paths.slice(1).flatMap((path) => [", which needs ", code(path)])];
}

async function copy(text, shownIn) {
  try {
    await navigator.clipboard.writeText(text);
    byId("copied").textContent = "Copied";
  } catch {
    // Browsers keep the clipboard from a page that is served over plain HTTP.
    byId("whole-file").open = true;
    getSelection().selectAllChildren(shownIn);
    byId("copied").textContent = "Selected: copy it with the keyboard";
  }
}

function download({ name, text }) {
  const address = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
  element("a", { href: address, download: name }).click();
}

function showInPanel(key) {
  const { label, weights, more_weights, scores, facts, file } = data.decodes[key];
  const row = ([name, weight]) => {
    const value = element("td", { className: "number" }, withMinus(weight.toPrecision(4)));
    return element("tr", {}, element("th", { scope: "row" }, name), value);
  };
  const unlisted = more_weights ? [`Smaller sparse weights, not listed: ${more_weights}`] : [];
  const hasText = file.text !== null;
  byId("held-name").textContent = label;
  byId("weights").replaceChildren(...weights.map(row));
  byId("facts").replaceChildren(...[...unlisted, ...scores, ...facts].map(paragraph));
  byId("file").replaceChildren(...describeFile(file));
  byId("config").textContent = file.text;
  byId("whole-file").hidden = byId("download").hidden = !hasText;
  byId("copied").textContent = "";
  byId("copy").textContent = hasText ? "Copy the file" : file.paths.length ? "Copy its name" : "Copy the command";
  byId("copy").onclick = () =>
    hasText ? copy(file.text, byId("config")) : copy(file.paths[0] ?? file.command, byId("file").firstElementChild);
  byId("download").onclick = () => download(file);
}

// In a narrow window the panel lies over the foot of the page, and only while it is open.
function setPanelOpen(isOpen) {
  document.documentElement.classList.toggle("panel-open", isOpen);
}

function scrollClearOfPanel(target) {
  const MARGIN = 16;
  if (panel.contains(target) || getComputedStyle(panel).position !== "fixed" || !panel.offsetHeight) {
    return;
  }
  const { top, bottom } = target.getBoundingClientRect();
  const covered = bottom + MARGIN - panel.getBoundingClientRect().top;
  if (covered > 0) {
    scrollBy(0, Math.min(covered, top - MARGIN));
  }
}
