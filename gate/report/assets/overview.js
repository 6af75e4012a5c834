// The sections about the whole run.

const NAMES_SHOWN = 4;

function blamedSection({ blamed }, known) {
  const linked = (sentence) => prose(sentence).map((part) => (known.has(part.textContent) ? caseLink(part.textContent) : part));
  const line = (written) => el(written[0] === "+" ? "ins" : "del", written[0], " ", el("bdi", written.slice(2)));
  const quote = ([place, label, lines]) => [el("p.faint", isolated([place, label])), lines.length && el("pre.diff", lines.map(line))];
  return blamed.map(({ heading, share, quotes, evidence }) =>
    el("div.card.culprit",
      el("p", el("b", linked(heading)), " ", el("span.faint", `(${share})`)),
      quotes.map(quote),
      el("ul.notes", evidence.map((sentence) => el("li", linked(sentence))))));
}

function findingsSection(run, known) {
  const name = (id) => (known.has(id) ? caseLink(id) : el("code", id));
  const said = ([says, detail, acceptance]) => [el("bdi", prose(says)), " ", detail && el("code", detail), acceptance && el("small", prose(acceptance))];
  const finding = ({ label, help, state, names, counts, shared, example }) =>
    el(
      `li.${state}`,
      el("span.kind", el("span.sign", { "aria-hidden": "true" }, state === "blocks" ? "✗" : "!"),
        help ? el("a", { href: help, rel: "noreferrer", title: "What this means, and what to do" }, label) : label,
        state !== "blocks" && el("small", state === "accepted" ? "accepted" : "does not block")),
      el("span.names", names.slice(0, NAMES_SHOWN).map(name),
        names.length > NAMES_SHOWN && `and ${(names.length - NAMES_SHOWN).toLocaleString("en")} more`,
        counts && el("small", counts)),
      el("span.says", el("span.shared", said(shared)), example && el("span.example", "In ", el("bdi", example[0]), ": ", said(example[1]))),
    );
  const list = (lines) => el("ul.notes", lines.map((line) => el("li", prose(line))));
  const folded = (title, lines) => lines.length && el("details", el("summary", title), list(lines));
  return [
    run.findings.length && el("ul.findings.card", run.findings.map(finding)),
    run.notes.length && list(run.notes),
    folded("What to do next", run.advice),
    folded(`What changed (${run.changes.length})`, run.changes),
  ].filter(Boolean);
}

function capabilitiesSection({ matrix, small }) {
  if (!matrix?.rows.length) return [];
  const cell = (found) => {
    if (!found) return "–";
    const bar = el("span");
    bar.style.width = `${found.value * 100}%`;
    const level = found.value >= 0.9 ? "high" : found.value >= 0.6 ? "middle" : "low";
    const violations = found.violations && el("small.violation", `⊘ ${found.violations} ${found.violations > 1 ? "violations" : "violation"}`);
    return el("td.rate", el("b", found.text), el("small", found.interval), el(`span.meter.${level}`, bar), violations);
  };
  const headers = [matrix.by, "Cases", ...matrix.series.map((one) => one.name)];
  const rows = matrix.rows.map(([name, cases], place) => [name, `${cases}`, ...matrix.series.map((one) => cell(one.cells[place]))]);
  return [
    el("div.card.capabilities", table("Capability matrix", headers, rows), radar(matrix)),
    el("p.faint", `Success, with its 95% interval. ${small}`),
  ];
}

function figuresTable(label, [headers, rows]) {
  // A cell is a text, or a text and its shift against the baseline.
  const cell = (content) => {
    const [value, shift] = [content].flat();
    return [value, shift && el("small", shift)];
  };
  return el("div.card.figures", table(label, headers, rows.map((row) => row.map(cell))));
}

function scorecardSection({ tables, small, stale }) {
  if (!tables) return [];
  const names = Object.keys(tables);
  const holder = el("div");
  const show = (place) => refill(holder, figuresTable("Scorecard", tables[names[place]]));
  const switcher = choices("Group the scorecard", names, 0, show);
  const neverFailed = stale?.length && el("details",
    el("summary", `Never failed, so possibly stale (${stale.length})`),
    el("p.names", stale.slice(0, PAGE).map((id) => caseLink(id)), stale.length > PAGE && "and more: filter the cases by status"));
  return [names.length > 1 && switcher, holder, el("p.faint", small), neverFailed];
}

function candidatesSection({ candidates }) {
  if (!candidates) return [];
  return [figuresTable("Candidates", candidates.table), el("ul.notes", candidates.rankings.map((line) => el("li", prose(line))))];
}
