// One trial: its checks, its steps beside another trial's, the world's state and its span tree.

let longTexts;

/** Returns `value`, or the shared long text at that index if it is a number. */
function text(value) {
  return typeof value === "number" ? (longTexts ??= JSON.parse(stored("text-data")))[value] : value;
}

function readTrial([side, outcome, usage, ended, checks, spans, state, versus, stderr]) {
  const readSpan = ([id, depth, kind, name, start, seconds, usage, failed, fields]) =>
    ({ id, depth, kind, name, start, seconds, usage, failed, fields });
  const readCheck = ([met, line, detail, span]) => ({ met, line, detail, span });
  return { side, outcome, usage, ended, checks: checks.map(readCheck), spans: spans.map(readSpan), state, versus, stderr };
}

function trialView(trial, trials) {
  const blamed = new Set(trial.checks.filter(({ met }) => met === false).map(({ span }) => span));
  const views = [["Span tree", () => spanTree(trial, blamed)]];
  const reference = trial.versus && trials[trial.versus[0]];
  if (reference) views.unshift(["Side by side", () => sideBySide(trial, reference)]);
  const holder = el("div");
  const switcher = choices("View", views.map(([name]) => name), 0, (place) => refill(holder, views[place][1]()));
  return [
    el("p.outcome", badge(trial.outcome), el("span.faint", `${trial.side} · ${trial.usage}`)),
    trial.ended !== "" && el("pre.ended", text(trial.ended)),
    el("ul.checks", trial.checks.map(checkView)),
    trial.spans.length && [el("div.heading", el("h4", "Trace"), views.length > 1 && switcher), holder],
    trial.state.length && [el("h4", "World state"), stateTable(trial, reference)],
    trial.stderr !== "" && el("details", el("summary", "Standard error"), el("pre", text(trial.stderr))),
  ];
}

function checkView({ met, line, detail }) {
  const status = met === null ? "error" : met ? "pass" : "fail";
  return el("li", el(`span.sign.${status}`, SIGNS[status]), el("span", line, detail && status !== "pass" && el("code", detail)));
}

function stateTable(trial, reference) {
  const row = ([path, start, ends]) => {
    const differs = reference && ends[0] !== ends[1];
    const end = (value, side) => el(differs ? `td.apart.${[reference, trial][side].outcome}` : "td", el("code", value));
    return [el("code", differs ? `≠ ${path}` : path), el("code", start), ...ends.map(end)];
  };
  const ends = reference ? [`After ${trial.versus[1]}`, "After this trial"] : ["At the end"];
  return table("World state", ["Path", "At the start", ...ends], trial.state.map(row));
}

function spanTitle(span) {
  return [el(`span.tag.${span.kind}`, span.kind), span.name !== span.kind && el("b", span.name), span.failed && el("span.error", "error")];
}

function fieldsView(span) {
  return el("dl", span.fields.map(([label, value]) => el("div", label && el("dt", label), el("dd", text(value) || '""'))));
}

function spanTree(trial, blamed) {
  const whole = trial.spans.reduce((end, span) => Math.max(end, span.start + span.seconds), 0) || 1;
  const top = el("ul.tree");
  const lists = [top];
  for (const span of trial.spans) {
    const bar = el("span");
    bar.style.marginLeft = `${Math.min(98, (span.start / whole) * 100)}%`;
    bar.style.width = `${(span.seconds / whole) * 100}%`;
    const summary = el("summary", spanTitle(span), blamed.has(span.id) && el("span.fail", "✗ breaks a check"),
      el("span.usage", span.usage), el("span.timeline", { "aria-hidden": "true" }, bar));
    const open = span.kind === "model" && !span.failed ? null : "";
    const children = el("ul");
    lists[span.depth - 1].append(el("li", el(blamed.has(span.id) ? "details.blamed" : "details", { open }, summary, fieldsView(span)), children));
    lists[span.depth] = children;
  }
  return top;
}

function sideBySide(trial, reference) {
  const [, other, why, pairs] = trial.versus;
  const [theirSpans, ourSpans] = [reference, trial].map((one) => new Map(one.spans.map((span) => [span.id, span])));
  const fork = pairs.findIndex(([, , same]) => !same);
  const cell = (span, { outcome }, mark) =>
    span ? el(`div.step.apart.${outcome}`, el("p", el("span.sign", mark), spanTitle(span)), fieldsView(span)) : el("div.step.none", "no such step");
  const row = ([a, b, same], place) => {
    const [theirs, ours] = [theirSpans.get(a), ourSpans.get(b)];
    const number = el("span.number", `${place + 1}`);
    if (!same) return el(place === fork ? "li.fork" : "li", number, cell(theirs, reference, "−"), cell(ours, trial, "+"));
    const preview = ours.fields.map(([, value]) => text(value).slice(0, 200)).join(" → ");
    const summary = el("summary", spanTitle(ours), el("span.preview", preview), el("span.usage", "alike"));
    return el("li", number, el("details.alike", summary, el("div.both", fieldsView(theirs), fieldsView(ours))));
  };
  return [
    el("p.why", why[0].toUpperCase() + why.slice(1)),
    el("ol.pairs",
      el("li.sides", el("span"), el("span", `− ${other} `, badge(reference.outcome)), el("span", "+ this trial ", badge(trial.outcome))),
      pairs.map(row)),
  ];
}
