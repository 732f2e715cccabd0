// A table or a panel that is cut off fades out at that edge, and a line says that there is more.
function signalOverflow(box, sign, countHiddenPixels) {
  const update = () => {
    const hasMore = countHiddenPixels(box) > 1;
    box.classList.toggle("has-more", hasMore);
    // The line keeps its room once the end is reached, so that nothing moves under the reader's finger.
    sign.hidden = box.scrollWidth <= box.clientWidth + 1 && box.scrollHeight <= box.clientHeight + 1;
    sign.classList.toggle("unseen", !hasMore);
  };
  // The line changes the box's size, which an observer may not do in the frame that it reports.
  const observer = new ResizeObserver(() => requestAnimationFrame(update));
  observer.observe(box);
  observer.observe(box.firstElementChild);
  box.addEventListener("scroll", update);
  update();
}

const hiddenToTheRight = (box) => box.scrollWidth - box.clientWidth - box.scrollLeft;
const hiddenBelow = (box) => box.scrollHeight - box.clientHeight - box.scrollTop;

for (const box of document.querySelectorAll(".scroll")) {
  signalOverflow(box, box.previousElementSibling, hiddenToTheRight);
}
signalOverflow(byId("held-body"), byId("more-in-panel"), hiddenBelow);
