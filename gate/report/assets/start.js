// Putting the page together.

function startTheme() {
  const button = document.getElementById("theme");
  const dark = () => getComputedStyle(document.documentElement).getPropertyValue("--dark").trim() === "1";
  const name = () => (button.textContent = dark() ? "Light theme" : "Dark theme");
  button.addEventListener("click", () => {
    document.documentElement.dataset.theme = dark() ? "light" : "dark";
    name();
  });
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", name);
  name();
}

function startSearchKey() {
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target.matches("input, select")) return;
    event.preventDefault();
    document.getElementById("search").focus();
  });
}

/** Returns a link to a section. It leaves the address alone, since that holds the view. */
function sectionLink(section, title) {
  const onclick = (event) => {
    event.preventDefault();
    section.focus({ preventScroll: true });
    section.scrollIntoView();
  };
  return el("a", { href: `#${section.id}`, onclick }, title);
}

function start() {
  const run = JSON.parse(stored("summary-data"));
  const cases = run.cases.map(readCase);
  const known = new Set(cases.map((found) => found.id));
  const [browser, show] = cases.length ? casesSection(cases) : [[], null];
  const sections = {
    Candidates: candidatesSection(run),
    "Lines to blame": blamedSection(run, known),
    Findings: findingsSection(run, known),
    Cases: browser,
    Capabilities: capabilitiesSection(run),
    Scorecard: scorecardSection(run),
  };
  for (const [title, content] of Object.entries(sections)) {
    if (!content.length) continue;
    const section = el("section", { id: title.toLowerCase().replaceAll(" ", "-"), tabindex: -1 }, el("h2", title), content);
    document.querySelector("main").append(section);
    document.querySelector("nav").append(sectionLink(section, title));
  }
  const link = /^https?:\/\//.test(run.url) && [" · ", el("a", { href: run.url, rel: "noreferrer" }, "Workflow run")];
  refill(document.getElementById("facts"), run.facts.join(" · "), link);
  startTheme();
  if (!show) return;
  startSearchKey();
  followAddress(show);
}

start();
