// Builds elements and keeps the page up to date. Strings only ever become text nodes.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== false && value !== undefined) element.setAttribute(name, value);
  }
  element.append(...children.flat(Infinity).filter(child => child || child === 0));
  return element;
}

export const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
export const svg = (tag, attributes, ...children) => fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const badge = (text, tint = text) => html("span", {class: `badge ${tint}`}, text);
export const faint = (...children) => html("span", {class: "faint"}, children);
export const empty = (...children) => html("p", {class: "empty"}, children);
export const note = (tint, text) => html("p", {class: `note ${tint}`}, text);
export const bar = (value, label) => html("progress", {value: Math.min(value || 0, 1).toFixed(3), "aria-label": label});

export function table(headings, rows) {
  return html("table", {},
    html("thead", {}, html("tr", {}, headings.map(text => html("th", {scope: "col"}, text)))),
    html("tbody", {}, rows.map(cells => html("tr", {}, cells.map(cell => html("td", {}, cell))))));
}

// show changes only what differs, so that scrolling and selected text stay. The focus
// follows a link's data-key, since rows move as jobs come and go.
export function show(id, ...children) {
  const parent = document.getElementById(id);
  const key = parent.contains(document.activeElement) && document.activeElement.dataset.key;
  patchChildren(parent, html("div", {}, children));
  if (key) find(key)?.focus({preventScroll: true});
}

export const find = key => document.querySelector(`[data-key="${CSS.escape(key)}"]`);

function patchChildren(old, fresh) {
  const wanted = [...fresh.childNodes];
  wanted.forEach((child, i) => old.childNodes[i] ? patch(old.childNodes[i], child) : old.append(child));
  while (old.childNodes.length > wanted.length) old.lastChild.remove();
}

function patch(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeName !== fresh.nodeName || old.nodeType === Node.TEXT_NODE) return old.replaceWith(fresh);
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const {name, value} of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  patchChildren(old, fresh);
}
