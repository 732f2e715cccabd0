"use strict";
const SENTENCES_SHOWN = 10;
const data = JSON.parse(document.getElementById("data").textContent);
const detail = document.getElementById("detail");
const choices = [document.getElementById("first"), document.getElementById("second")];

// Strings become text nodes, so users' text is never read as markup.
function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

function showDecode(key) {
  const decode = data.decodes[key];
  const close = element("button", "Close");
  close.addEventListener("click", () => detail.classList.remove("pointed"));
  const rows = decode.weights.map(([name, weight]) => {
    const value = element("td", weight.toPrecision(4));
    value.className = "number";
    return element("tr", element("td", name), value);
  });
  const facts = decode.facts.map((fact) => element("p", fact));
  detail.replaceChildren(close, element("h3", decode.label), ...facts, element("table", ...rows), element("pre", decode.config));
  for (const mark of document.querySelectorAll("[data-key]")) {
    mark.classList.toggle("shown", mark.dataset.key === key);
  }
}

// Marks the words that the other translation lacks.
function markWords(text, other) {
  const shared = new Set(other.split(" "));
  return text.split(" ").flatMap((word) => [shared.has(word) ? word : element("mark", word), " "]);
}

function describeSentence({ sentence, pair }) {
  const translations = pair.flatMap(([text, scores], side) => {
    const figures = scores.map((score, at) => `${data.metrics[at]} ${score.toFixed(1)}`).join(", ");
    return [element("dt", "AB"[side]), element("dd", ...markWords(text, pair[1 - side][0]), element("small", `(${figures})`))];
  });
  const source = [element("dt", `line ${sentence.line}`), element("dd", sentence.source)];
  return element("dl", ...source, element("dt", "reference"), element("dd", sentence.reference ?? ""), ...translations);
}

function showSentences() {
  const compared = data.sentences.map((sentence) => {
    const pair = choices.map((choice) => sentence.variants[sentence.chosen[choice.selectedIndex]]);
    const gap = pair[0][1].reduce((sum, score, at) => sum + Math.abs(score - pair[1][1][at]), 0);
    return { sentence, pair, gap };
  });
  const shown = compared.filter(({ gap }) => gap > 0).sort((a, b) => b.gap - a.gap).slice(0, SENTENCES_SHOWN);
  const parts = shown.length ? shown.map(describeSentence) : [element("p", "These two score alike on every sentence.")];
  document.getElementById("sentences").replaceChildren(...parts);
}

for (const kind of ["pointerover", "focusin", "click"]) {
  document.addEventListener(kind, (event) => {
    const mark = event.target.closest("[data-key]");
    if (mark) {
      showDecode(mark.dataset.key);
      detail.classList.add("pointed");
    }
  });
}

choices.forEach((choice, side) => {
  choice.append(...data.points.map((key) => new Option(`${data.decodes[key].label} (${data.decodes[key].facts[0]})`, key)));
  choice.value = data.initial[side];
  choice.addEventListener("change", showSentences);
});
showSentences();
showDecode(data.initial[1]);
