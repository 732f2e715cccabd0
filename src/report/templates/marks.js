// The marks of the figures. Pointing or focus previews one, and only a click or a key holds it.
const preview = byId("preview");
const marksIn = (part) => [...part.querySelectorAll("[data-key]")];
const placeOf = (mark) => new DOMPoint().matrixTransform(mark.getScreenCTM());

// Marks are small and overlap, so the nearest one counts. Of several in one place, that is the one on top.
function markNear(figure, { clientX, clientY }) {
  let [nearest, least] = [null, 14];
  for (const mark of marksIn(figure)) {
    const place = placeOf(mark);
    const distance = Math.hypot(place.x - clientX, place.y - clientY);
    if (distance <= least) {
      [nearest, least] = [mark, distance];
    }
  }
  return nearest;
}

// With no mark, ends the preview.
function showPreview(mark) {
  document.querySelector(".previewed")?.classList.remove("previewed");
  preview.hidden = !mark;
  if (mark) {
    const { label, scores } = data.decodes[mark.dataset.key];
    mark.classList.add("previewed");
    preview.replaceChildren(element("b", {}, label), ...scores.map(paragraph));
    const [{ x, y }, { offsetWidth: width, offsetHeight: height }] = [placeOf(mark), preview];
    const left = Math.max(4, Math.min(x - width / 2, document.documentElement.clientWidth - width - 4));
    const top = y > height + 20 ? y - height - 18 : y + 18;
    Object.assign(preview.style, { left: `${left + scrollX}px`, top: `${top + scrollY}px` });
  }
}

function prepareMarks(figure, onHold) {
  const STEPS = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 };
  const marks = marksIn(figure).sort((a, b) => placeOf(a).x - placeOf(b).x);
  const hasMajor = marks.some((mark) => !mark.matches(".minor"));
  marks.forEach((mark, at) => {
    mark.setAttribute("role", "button");
    mark.tabIndex = (hasMajor ? !mark.matches(".minor") : at === 0) ? 0 : -1;
    mark.addEventListener("blur", () => showPreview(null));
    mark.addEventListener("focus", () => mark.matches(":focus-visible") && showPreview(mark));
    mark.addEventListener("keydown", (event) => {
      if (event.key === "Enter" || event.key === " ") {
        event.preventDefault();
        onHold(mark);
        panel.focus({ preventScroll: true });
      } else if (event.key in STEPS && !event.altKey && !event.metaKey) {
        event.preventDefault();
        marks[at + STEPS[event.key]]?.focus();
      }
    });
  });
  figure.addEventListener("pointermove", (event) => {
    // A finger never leaves a mark, so a preview that it began would stay.
    const mark = event.pointerType === "touch" ? null : markNear(figure, event);
    figure.classList.toggle("near-mark", mark !== null);
    showPreview(mark);
  });
  figure.addEventListener("pointerleave", () => showPreview(null));
  figure.addEventListener("click", (event) => {
    // A screen reader's click has a target, but no place.
    const hasPlace = event.detail > 0;
    const mark = hasPlace ? markNear(figure, event) : event.target.closest("[data-key]");
    if (hasPlace && figure.contains(document.activeElement)) {
      // A mark that kept the focus would take the keys with which the reader then scrolls.
      document.activeElement.blur();
    }
    if (mark) {
      onHold(mark);
    }
  });
}
