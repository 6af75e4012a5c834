// Finding the words of a search in cases and trials, and marking them.

/** Returns the ways in which `word` can be written: as typed, and as inside a JSON string. */
function spellings(word) {
  return [...new Set([word, JSON.stringify(word).slice(1, -1)])];
}

/** Returns tests of whether `word` is in a case's own fields, in a trial, or in either. */
function mentioning(word) {
  const [forms, long] = [spellings(word), new Map()];
  const has = (value) => {
    if (typeof value !== "number") return Boolean(value) && forms.some((form) => value.toLowerCase().includes(form));
    if (!long.has(value)) long.set(value, has(text(value)));
    return long.get(value);
  };
  const inSpan = (span) => has(span.name) || span.fields.some((field) => field.some(has));
  const inTrial = (trial) =>
    has(trial.ended) || has(trial.stderr) || trial.workspace?.some(has) || trial.checks.some(({ line, detail }) => has(line) || has(detail))
    || trial.spans.some(inSpan) || trial.state.some(([path, start, ends]) => [path, start, ends.at(-1)].some(has));
  const inFields = (found) =>
    [found.id, found.type, found.status, found.note, found.location, ...found.marks, ...found.tags.map((tag) => `#${tag}`)].some(has);
  return { inTrial, inCase: (found) => inFields(found) || trialsOf(found).some(inTrial) };
}

/** Marks each of `words` in the text below `root`, opens what hides it, and returns how many it marked. */
function highlight(root, words) {
  if (!words.length) return 0;
  const forms = words.flatMap(spellings).sort((a, b) => b.length - a.length);
  const pattern = new RegExp(`(${forms.map((form) => form.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join("|")})`, "i");
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  const hits = [];
  while (walker.nextNode()) {
    const node = walker.currentNode;
    if (pattern.test(node.data) && !node.parentElement.closest("mark, button, .badge")) hits.push(node);
  }
  for (const node of hits) {
    node.parentElement.closest("details")?.setAttribute("open", "");
    node.replaceWith(el("span", node.data.split(pattern).map((part, place) => (place % 2 ? el("mark", part) : part))));
  }
  return hits.length;
}
