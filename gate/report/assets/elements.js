// Building blocks. A string child always becomes a text node, so nothing is ever read as HTML.

const SIGNS = {
  violation: "⊘", regressed: "▼", error: "?", unsettled: "…", drifted: "↘", failing: "✗",
  fixed: "▲", flaky: "~", differs: "≠", passing: "✓", fail: "✗", pass: "✓",
};

// These would turn the text after them around, so they are written out, as in the terminal.
const DIRECTION_CONTROLS = /[\u202a-\u202e\u2066-\u2069]/g;

function visible(child) {
  return typeof child === "string" ? child.replace(DIRECTION_CONTROLS, (control) => `\\u${control.charCodeAt(0).toString(16)}`) : child;
}

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value != null) node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child) node.append(visible(child));
  return node;
}

/** Creates an element from "tag.class.class", its attributes if any, and its children. */
function el(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  const node = document.createElement(tag);
  node.classList.add(...classes.filter(Boolean));
  return fill(node, attributes, children);
}

function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function refill(node, ...children) {
  node.replaceChildren();
  return fill(node, {}, children);
}

function sign(status) {
  return el(`span.sign.${status}`, { "aria-hidden": "true" }, SIGNS[status]);
}

function badge(status) {
  return el(`span.badge.${status}`, sign(status), status);
}

/** Renders one of our own sentences, showing what is in backticks as code. */
function prose(sentence) {
  return withCode(sentence.split(/`([^`]+)`/));
}

/** Renders a list that holds words and code by turns. */
function withCode(parts) {
  return parts.map((part, place) => (place % 2 ? el("code", part) : part));
}

/** Lists facts on one line, so that one in a right-to-left script does not move its neighbours. */
function isolated(facts) {
  return facts.filter(Boolean).map((fact, place) => [place > 0 && " · ", el("bdi", fact)]);
}

/** Creates a table. A wide one scrolls sideways, from the keyboard too. On a phone, each cell has its own label. */
function table(label, headers, rows) {
  const cell = (content, place) =>
    fill(content?.tagName === "TD" ? content : el("td", content), { "data-label": visible(headers[place + 1]) }, []);
  return el(
    "div.scroll",
    { tabindex: 0, role: "region", "aria-label": label },
    el(
      "table",
      el("thead", el("tr", headers.map((header) => el("th", { scope: "col" }, header)))),
      el("tbody", rows.map(([first, ...rest]) => el("tr", el("th", { scope: "row" }, first), rest.map(cell)))),
    ),
  );
}

/** Creates a group of buttons, one of which is pressed. `choose` is called at once, and with true on every press. */
function choices(label, options, first, choose) {
  const press = (chosen, byReader) => {
    buttons.forEach((button, place) => button.setAttribute("aria-pressed", place === chosen));
    choose(chosen, byReader);
  };
  const buttons = options.map((option, place) =>
    el("button", { type: "button", onclick: () => press(place, true) }, option),
  );
  press(first, false);
  return el("div.choices", { role: "group", "aria-label": label }, buttons);
}

function caseLink(id, filtering = {}) {
  return el("a.case-link", { href: addressOf({ case: id, ...filtering }) }, id);
}

function stored(id) {
  return document.getElementById(id).textContent;
}
