// The list of cases, its filters, and the case that is open.

const PAGE = 100;

function readCase([id, set, type, tags, status, counts, marks, note, location, command], place) {
  return { id, set, type, tags, status, counts, marks, note, location, command, place };
}

let trialLines;

function trialsOf(found) {
  if (!found.trials) {
    const [first, trials] = JSON.parse((trialLines ??= stored("trial-data").split("\n"))[found.place]);
    Object.assign(found, { first, trials: trials.map(readTrial) });
  }
  return found.trials;
}

/** Returns a function that tests whether a case mentions `word`, in its own fields or anywhere in a trial. */
function mentioning(word) {
  const long = new Map();
  const has = (value) => {
    if (typeof value !== "number") return value?.toLowerCase().includes(word);
    if (!long.has(value)) long.set(value, has(text(value)));
    return long.get(value);
  };
  const inSpan = (span) => has(span.name) || span.fields.some(([, value]) => has(value));
  const inTrial = (trial) => has(trial.ended) || trial.checks.some(({ line, detail }) => has(line) || has(detail)) || trial.spans.some(inSpan);
  return (found) => [found.id, found.type, found.status, ...found.tags].some(has) || trialsOf(found).some(inTrial);
}

function filterMenu(label, cases, valuesOf) {
  const counts = new Map();
  for (const found of cases) for (const value of valuesOf(found)) if (value) counts.set(value, (counts.get(value) ?? 0) + 1);
  const options = [...counts].map(([value, count]) => el("option", { value }, `${value} (${count})`));
  const menu = el("select", { "aria-label": label }, el("option", { value: "" }, `Any ${label.toLowerCase()}`), options);
  menu.hidden = !counts.size || (counts.size === 1 && [...counts.values()][0] === cases.length);
  return { menu, test: (found) => !menu.value || valuesOf(found).includes(menu.value) };
}

function caseView(found) {
  const trials = trialsOf(found);
  const holder = el("div");
  const label = (trial, place) => [sign(trial.outcome), el("span.hidden", trial.outcome), `${place + 1}`,
    trial.side !== trials[place - 1]?.side && el("small", trial.side)];
  const switcher = trials.length && choices("Trial", trials.map(label), found.first, (place) => refill(holder, trialView(trials[place], trials)));
  const revealed = trials.some((trial) => trial.spans.length);
  const facts = [found.counts, found.type, ...found.tags.map((tag) => `#${tag}`), ...found.marks, found.location];
  return [
    el("div.heading", el("h3", { tabindex: -1 }, found.id, " ", badge(found.status)), found.command && el("code.command", found.command)),
    el("p.faint", facts.filter(Boolean).join(" · ")),
    found.note && el("p", prose(found.note)),
    found.set === "holdout" && el("p", revealed
      ? "This case is held out, and this run revealed it. Do not share this file."
      : "This case is held out, so its text and traces are not in this file."),
    trials.length > 1 && el("div.trials", el("span.faint", "Trials"), switcher),
    holder,
  ];
}

/** Returns the section's content, and a function that opens a case by its id. */
function casesSection(cases) {
  const filters = [
    filterMenu("Status", cases, (found) => [found.status, ...found.marks]),
    filterMenu("Type", cases, (found) => [found.type]),
    filterMenu("Tag", cases, (found) => found.tags),
    filterMenu("Set", cases, (found) => [found.set]),
  ];
  const search = el("input", { type: "search", id: "search", placeholder: "Search cases and traces  ( / )", "aria-label": "Search cases and traces" });
  const [count, list, detail] = [el("span.faint", { role: "status" }), el("ul"), el("article.card")];
  const more = el("button.more", { type: "button", onclick: () => extend().focus() }, "Show more");
  let [matching, current] = [cases, cases[0]];

  const row = (found) => {
    const link = refill(caseLink(found.id), el("span.id", found.id), badge(found.status), el("small", found.counts), el("small", found.type));
    link.setAttribute("aria-current", found === current);
    return el("li", link);
  };
  function extend() {
    const rows = matching.slice(list.children.length, list.children.length + PAGE).map(row);
    list.append(...rows);
    more.hidden = list.children.length >= matching.length;
    return rows[0]?.firstChild;
  }
  function refilter() {
    const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    const tests = [...filters.map(({ test }) => test), ...words.map(mentioning)];
    matching = cases.filter((found) => tests.every((test) => test(found)));
    count.textContent = `${matching.length.toLocaleString("en")} of ${cases.length.toLocaleString("en")} cases`;
    list.replaceChildren();
    extend();
  }
  function open(id) {
    current = cases.find((found) => found.id === id) ?? current;
    [...list.children].forEach((item, place) => item.firstChild.setAttribute("aria-current", matching[place] === current));
    refill(detail, caseView(current));
    return detail.querySelector("h3");
  }
  function step(event) {
    const item = event.target.closest("li");
    const next = { ArrowDown: item?.nextSibling, ArrowUp: item?.previousSibling }[event.key];
    if (!next) return;
    event.preventDefault();
    next.firstChild.focus();
    open(next.querySelector(".id").textContent);
  }

  refilter();
  open(current.id);
  const content = [
    el("div.filters", { oninput: refilter }, search, filters.map(({ menu }) => menu), count),
    el("div.browser", el("div.card.list", { onkeydown: step }, list, more), detail),
  ];
  return [content, open];
}
