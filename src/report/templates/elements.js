// What the other parts of the script share.
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);

// Strings become text nodes, so users' text is never read as markup.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const paragraph = (text) => element("p", {}, text);
const withMinus = (number) => number.replace(/^-/, "−");
