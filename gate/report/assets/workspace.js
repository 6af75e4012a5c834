// A trial's workspace diff and shell commands, beside those of the trial that it is compared with.

function workspaceView(trial, reference) {
  const line = (one) => el({ "+": "ins", "-": "del" }[one[0]] ?? (/^[ @]/.test(one) ? "span" : "b"), one || " ");
  const side = (one, name) => {
    const [diff, commands] = one.workspace.map(text);
    return el("div",
      el("p", el("bdi", name), " ", badge(one.outcome)),
      el("pre.diff", diff.split("\n").map(line)),
      commands && el("pre", commands));
  };
  const ours = side(trial, ownName(trial));
  const both = reference?.workspace && el("div.both", side(reference, trial.versus[1]), ours);
  return el("section.workspace", el("h4", "Workspace and commands"), both || ours);
}
