// One trial: its checks, its steps beside another trial's, the world's state and its span tree.

let longTexts;

/** Returns `value`, or the shared long text at that index if it is a number. */
function text(value) {
  return typeof value === "number" ? (longTexts ??= JSON.parse(stored("text-data")))[value] : value;
}

function readTrial([side, outcome, usage, ended, checks, spans, state, versus, stderr, workspace]) {
  const readSpan = ([id, depth, kind, name, start, seconds, usage, failed, fields]) =>
    ({ id, depth, kind, name, start, seconds, usage, failed, fields });
  const readCheck = ([met, line, detail, span, violation]) => ({ met, line, detail, span, violation });
  return { side, outcome, usage, ended, checks: checks.map(readCheck), spans: spans.map(readSpan), state, versus, stderr, workspace };
}

/** Returns, by span id, how each step that breaks a check is labelled. */
function offences(trial) {
  const broken = trial.checks.filter(({ met }) => met === false).reverse();
  return new Map(broken.map(({ span, violation }) => [span, violation ? "⊘ violation" : "✗ breaks a check"]));
}

function offence(blamed, span) {
  return blamed.has(span.id) && el("span.fail.offence", blamed.get(span.id));
}

/** Shows a trial in the view named `chosen`, or else in the first that has the most of `words`. */
function trialView(trial, trials, chosen, words, changed) {
  const views = [["tree", "Span tree", () => spanTree(trial, offences(trial))]];
  const reference = trial.versus && trials[trial.versus[0]];
  if (reference) views.unshift(["sides", "Side by side", () => sideBySide(trial, reference)]);
  const found = views.map(([, , draw]) => words.filter((word) => highlight(el("div", draw()), [word])).length);
  const named = views.findIndex(([key]) => key === chosen);
  const holder = el("div");
  const show = (place, byReader) => {
    highlight(refill(holder, views[place][2]()), words);
    if (byReader) changed(views[place][0]);
  };
  const switcher = choices("View", views.map(([, name]) => name), named < 0 ? found.indexOf(Math.max(...found)) : named, show);
  return [
    el("p.outcome", badge(trial.outcome), el("span.faint", isolated([trial.side, trial.usage]))),
    trial.ended !== "" && el("pre.ended", text(trial.ended)),
    el("ul.checks", trial.checks.map(checkView)),
    trial.workspace && workspaceView(trial, reference),
    trial.spans.length && [el("div.heading", el("h4", "Trace"), views.length > 1 && switcher), holder],
    trial.state.length && [el("h4", "World state"), stateTable(trial, reference)],
    trial.stderr !== "" && el("details", el("summary", "Standard error"), el("pre", text(trial.stderr))),
  ];
}

function checkView({ met, line, detail }) {
  const status = met === null ? "error" : met ? "pass" : "fail";
  return el("li", el(`span.sign.${status}`, SIGNS[status]), el("span", el("bdi", line), detail && status !== "pass" && el("code", detail)));
}

/** Returns what the trial's column is called: in a comparison, the candidate's name. */
function ownName({ side }) {
  return side.startsWith("change") ? "this trial" : side;
}

function stateTable(trial, reference) {
  const row = ([path, start, ends]) => {
    const differs = reference && ends[0] !== ends[1];
    const end = (value, side) => el(differs ? `td.apart.${[reference, trial][side].outcome}` : "td", el("code", value));
    return [el("code", differs ? `≠ ${path}` : path), el("code", start), ...ends.map(end)];
  };
  const ends = reference ? [`After ${trial.versus[1]}`, `After ${ownName(trial)}`] : ["At the end"];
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
    const summary = el("summary", spanTitle(span), offence(blamed, span),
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
  const [theirBlame, ourBlame] = [reference, trial].map(offences);
  const cell = (span, { outcome }, mark, blamed) =>
    span ? el(`div.step.apart.${outcome}`, el("p", el("span.sign", mark), spanTitle(span), offence(blamed, span)), fieldsView(span)) : el("div.step.none", "no such step");
  const row = ([a, b, same], place) => {
    const [theirs, ours] = [theirSpans.get(a), ourSpans.get(b)];
    const number = el("span.number", `${place + 1}`);
    if (!same || ourBlame.has(b) || theirBlame.has(a)) {
      const marks = same ? "==" : "−+";
      return el(place === fork ? "li.fork" : "li", number, cell(theirs, reference, marks[0], theirBlame), cell(ours, trial, marks[1], ourBlame));
    }
    const preview = ours.fields.map(([, value]) => text(value).slice(0, 200)).map((part, at) => [at > 0 && " → ", el("bdi", part)]);
    const summary = el("summary", spanTitle(ours), el("span.preview", preview), el("span.usage", "alike"));
    return el("li", number, el("details.alike", summary, el("div.both", fieldsView(theirs), fieldsView(ours))));
  };
  return [
    el("p.why", withCode([why[0][0].toUpperCase() + why[0].slice(1), ...why.slice(1)])),
    el("ol.pairs",
      el("li.sides", el("span"), el("span", "− ", el("bdi", other), " ", badge(reference.outcome)), el("span", "+ ", el("bdi", ownName(trial)), " ", badge(trial.outcome))),
      pairs.map(row)),
  ];
}
