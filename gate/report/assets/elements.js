// Building blocks. A string child always becomes a text node, so nothing is ever read as HTML.

const SIGNS = {
  violation: "⊘", regressed: "▼", error: "?", unsettled: "…", drifted: "↘", failing: "✗",
  fixed: "▲", flaky: "~", differs: "≠", passing: "✓", fail: "✗", pass: "✓",
};

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value != null) node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child) node.append(child);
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
  return sentence.split(/`([^`]+)`/).map((part, place) => (place % 2 ? el("code", part) : part));
}

/** Creates a table that scrolls sideways on a narrow screen, from the keyboard too. */
function table(label, headers, rows) {
  const cell = (content) => (content?.tagName === "TD" ? content : el("td", content));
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

/** Creates a group of buttons, one of which is pressed. `choose` is called at once, and on every press. */
function choices(label, options, first, choose) {
  const press = (chosen) => {
    buttons.forEach((button, place) => button.setAttribute("aria-pressed", place === chosen));
    choose(chosen);
  };
  const buttons = options.map((option, place) =>
    el("button", { type: "button", onclick: () => press(place) }, option),
  );
  press(first);
  return el("div.choices", { role: "group", "aria-label": label }, buttons);
}

function caseLink(id) {
  return el("a.case-link", { href: `#case=${encodeURIComponent(id)}` }, id);
}

function stored(id) {
  return document.getElementById(id).textContent;
}
