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

function followLinks(open) {
  const follow = (hash) => {
    const id = new URLSearchParams(hash.slice(1)).get("case");
    if (id === null) return;
    const heading = open(id);
    heading.focus({ preventScroll: true });
    const { top } = heading.getBoundingClientRect();
    if (top < 0 || top > innerHeight / 2) heading.scrollIntoView();
  };
  addEventListener("hashchange", () => follow(location.hash));
  // A link to the address that is already shown raises no `hashchange`.
  addEventListener("click", (event) => event.target.closest("a")?.hash === location.hash && follow(location.hash));
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target.matches("input, select")) return;
    event.preventDefault();
    document.getElementById("search").focus();
  });
  follow(location.hash);
}

function start() {
  const run = JSON.parse(stored("summary-data"));
  const cases = run.cases.map(readCase);
  const [browser, open] = cases.length ? casesSection(cases) : [[], null];
  const sections = {
    Candidates: candidatesSection(run),
    Findings: findingsSection(run, new Set(cases.map((found) => found.id))),
    Cases: browser,
    Capabilities: capabilitiesSection(run),
    Scorecard: scorecardSection(run),
  };
  for (const [title, content] of Object.entries(sections)) {
    if (!content.length) continue;
    const id = title.toLowerCase();
    document.querySelector("main").append(el("section", { id }, el("h2", title), content));
    document.querySelector("nav").append(el("a", { href: `#${id}` }, title));
  }
  const link = /^https?:\/\//.test(run.url) && [" · ", el("a", { href: run.url, rel: "noreferrer" }, "Workflow run")];
  refill(document.getElementById("facts"), run.facts.join(" · "), link);
  startTheme();
  if (open) followLinks(open);
}

start();
