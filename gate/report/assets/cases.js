// The list of cases, its filters, and the case that is open.

const PAGE = 100;

function readCase([id, set, type, tags, status, counts, marks, note, location, command, why], place) {
  return { id, set, type, tags, status, counts, marks, note, location, command, why, place };
}

let trialLines;

function trialsOf(found) {
  if (!found.trials) {
    const [first, trials] = JSON.parse((trialLines ??= stored("trial-data").split("\n"))[found.place]);
    Object.assign(found, { first, trials: trials.map(readTrial) });
  }
  return found.trials;
}

function filterMenu(label, cases, valuesOf) {
  const counts = new Map();
  for (const found of cases) for (const value of valuesOf(found)) if (value) counts.set(value, (counts.get(value) ?? 0) + 1);
  const options = [...counts].map(([value, count]) => el("option", { value }, `${value} (${count})`));
  const menu = el("select", { "aria-label": label }, el("option", { value: "" }, `Any ${label.toLowerCase()}`), options);
  menu.hidden = !counts.size || (counts.size === 1 && [...counts.values()][0] === cases.length);
  return { key: label.toLowerCase(), menu, test: (found) => !menu.value || valuesOf(found).includes(menu.value) };
}

/** Shows a case. `view` holds the chosen trial and view, and `changed` is called when the reader alters them. */
function caseView(found, view, words, changed) {
  const trials = trialsOf(found);
  const holder = el("div");
  const label = (trial, place) => [sign(trial.outcome), el("span.hidden", trial.outcome), `${place + 1}`,
    trial.side !== trials[place - 1]?.side && el("small", trial.side)];
  const tests = words.map(mentioning);
  const hits = trials.map((trial) => tests.filter(({ inTrial }) => inTrial(trial)).length);
  const most = Math.max(...hits);
  const first = trials[view.trial - 1] ? view.trial - 1 : hits[found.first] === most ? found.first : hits.indexOf(most);
  const show = (place, byReader) => {
    refill(holder, trialView(trials[place], trials, view.view, words, (name) => changed({ view: name })));
    highlight(holder, words);
    if (byReader) changed({ trial: place + 1 });
  };
  const switcher = trials.length && choices("Trial", trials.map(label), first, show);
  const revealed = trials.some((trial) => trial.spans.length);
  const facts = [found.counts, found.type, ...found.tags.map((tag) => `#${tag}`), ...found.marks, found.location];
  return [
    el("div.heading", el("h3", { tabindex: -1 }, el("bdi", found.id), " ", badge(found.status)), found.command && el("code.command", found.command)),
    el("p.faint", isolated(facts)),
    found.why && el("p.reason", prose(found.why)),
    found.note && el("p", { dir: "auto" }, prose(found.note)),
    found.set === "holdout" && el("p", revealed
      ? "This case is held out, and this run revealed it. Do not share this file."
      : "This case is held out, so its text and traces are not in this file."),
    trials.length > 1 && el("div.trials", el("span.faint", "Trials"), switcher),
    holder,
  ];
}

/** Returns the section's content, and a function that shows the view that an address holds. */
function casesSection(cases) {
  const filters = [
    filterMenu("Status", cases, (found) => [found.status, ...found.marks]),
    filterMenu("Type", cases, (found) => [found.type]),
    filterMenu("Tag", cases, (found) => found.tags),
    filterMenu("Set", cases, (found) => [found.set]),
  ];
  const search = el("input", { type: "search", id: "search", placeholder: "Search cases and traces  ( / )", "aria-label": "Search cases and traces" });
  const controls = [["q", search], ...filters.map(({ key, menu }) => [key, menu])];
  const [count, list, detail] = [el("span.faint", { role: "status" }), el("ul"), el("article.card")];
  const more = el("button.more", { type: "button", onclick: () => extend().focus() }, "Show more");
  const view = {};
  let matching, current, filteredBy;

  const filtering = () => Object.fromEntries(controls.map(([key, control]) => [key, control.value]));
  const words = () => search.value.toLowerCase().split(/\s+/).filter(Boolean);
  const remember = (changes) => writeAddress({ case: current?.id, ...Object.assign(view, changes), ...filtering() });
  const row = (found) => {
    const link = refill(caseLink(found.id, filtering()), el("span.id", found.id), badge(found.status), el("small", found.counts), el("small", found.type));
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
    if (filteredBy === addressOf(filtering())) return;
    filteredBy = addressOf(filtering());
    const tests = [...filters.map(({ test }) => test), ...words().map((word) => mentioning(word).inCase)];
    matching = cases.filter((found) => tests.every((test) => test(found)));
    count.textContent = `${matching.length.toLocaleString("en")} of ${cases.length.toLocaleString("en")} cases`;
    list.replaceChildren();
    extend();
  }
  function open(found, chosen = {}, missing = "No case matches.") {
    current = found;
    Object.assign(view, { trial: chosen.trial, view: chosen.view });
    [...list.children].forEach((item, place) => item.firstChild.setAttribute("aria-current", matching[place] === current));
    refill(detail, found ? caseView(found, view, words(), remember) : el("h3", { tabindex: -1 }, missing));
    highlight(detail, found ? words() : []);
  }
  function narrow() {
    refilter();
    open(matching.includes(current) ? current : matching[0]);
    remember();
  }
  function step(event) {
    const [item, by] = [event.target.closest("li"), { ArrowDown: 1, ArrowUp: -1 }[event.key]];
    const place = [...list.children].indexOf(item) + by;
    if (!item || !matching[place]) return;
    event.preventDefault();
    if (place >= list.children.length) extend();
    list.children[place].firstChild.focus();
    open(matching[place]);
    remember();
  }
  function show(address) {
    for (const [key, control] of controls) control.value = address[key] ?? "";
    for (const { menu } of filters) if (menu.selectedIndex < 0) menu.value = "";
    refilter();
    if (address.case === undefined) return open(matching[0], address);
    open(cases.find((found) => found.id === address.case), address, ["This report has no case ", el("code", address.case), "."]);
    const heading = detail.querySelector("h3");
    heading.focus({ preventScroll: true });
    const { top } = heading.getBoundingClientRect();
    if (top < 0 || top > innerHeight / 2) heading.scrollIntoView();
  }

  const content = [
    el("div.filters", { oninput: narrow }, search, filters.map(({ menu }) => menu), count),
    el("div.browser", el("div.card.list", { onkeydown: step }, list, more), detail),
  ];
  return [content, show];
}
