// The page: its sections, the menus that choose among them, and the ways to get around.
"use strict";

/** A menu that always shows what `chosen` returns. Its `choices` return each one's value and text. */
function menu(title, purpose, choices, chosen, choose) {
  // Without `autocomplete`, the browser would put back its own idea of the choice after Back.
  const select = make("select", { autocomplete: "off", "aria-label": purpose, onchange: () => choose(select.value) });
  let listed;
  return following(make("label", {}, title, select), () => {
    const wanted = JSON.stringify(choices());
    if (listed !== wanted) select.replaceChildren(...choices().map(([value, text]) => make("option", { value }, text)));
    listed = wanted;
    select.value = chosen();
  });
}

/** A node with the children that `fill` makes of what `chosen` returns, made again when that changes. */
function showing(node, chosen, fill) {
  let shown = null;
  return following(node, () => {
    if (shown !== chosen()) node.replaceChildren(...fill((shown = chosen())));
  });
}

function sectionView({ title, parts, note: text }, scope = {}) {
  const id = slug(title), key = `show.${id}`;
  const cards = (tab) => parts.filter((part) => part.tab === tab).map((part) => cardView(part, scope));
  const tabsOf = (some) => [...new Set(some.map((part) => part.tab).filter(Boolean))];
  const tabs = () => tabsOf(parts.filter(partIsShown));
  const tab = () => (tabs().includes(view.get(key)) ? view.get(key) : (tabs()[0] ?? ""));
  const choose = (name) => change({ [key]: name, at: id });
  const chooser = (name) => {
    if (tabsOf(parts).length > 1) return menu("Show", `Show in ${title}`, () => tabs().map((one) => [one, one]), tab, choose);
    return make("p", { class: "owner" }, mark(name), name);
  };
  const tabbed = (name) => make("div", {}, chooser(name), showing(make("div", { class: "parts" }), tab, cards));
  const section = make("section", { id, tabindex: -1 },
    make("h2", {}, title), note(text), make("div", { class: "parts" }, cards(undefined)),
    tabsOf(parts).slice(0, 1).map((name) => following(tabbed(name), (node) => (node.hidden = !tab()))));
  return following(section, () => (section.hidden = parts.length > 0 && !parts.some(partIsShown)));
}

function caseView(number) {
  const { verdict, sections } = data(`case-${number - 1}`), several = study.cases.length > 1;
  const scope = several ? { number, title: study.cases[number - 1] } : {};
  const words = several ? [make("div", { class: "verdict" }, verdict.map((text) => make("p", {}, text)))] : [];
  return [...words, ...sections.map((section) => sectionView(section, scope))];
}

function caseChooser() {
  const choices = () => study.cases.map((title, place) => [place + 1, title]);
  const chooser = menu("Case", "Case", choices, caseNumber, (number) => change({ case: number, at: "cases" }));
  return make("section", { id: "cases", tabindex: -1 }, make("h2", {}, "Case by case"), chooser);
}

function entryButton(label) {
  const onclick = () => change({ hide: [...entries.keys()].filter((one) => isShown(one) === (one === label)) });
  const button = make("button", { title: `Show or hide ${label}`, onclick }, mark(label), label);
  return following(button, () => (button.ariaPressed = isShown(label)));
}

function entriesHint(line) {
  const hidden = [...entries.keys()].some((label) => !isShown(label));
  line.textContent = hidden ? "Ranks and verdicts still count hidden entries." : entries.size > 1 ? "Select one to hide it." : "";
}

let inContents;
/** What needs every section to be in place. */
function finish() {
  for (const node of document.querySelectorAll("[data-entry]")) node.hidden = !isShown(node.dataset.entry);
  const sections = [...document.querySelectorAll("section:not([hidden])")], ids = sections.map(({ id }) => id).join();
  if (inContents === ids) return;
  inContents = ids;
  byId("contents").replaceChildren(...sections.map((section) => linkTo(section.id, section.querySelector("h2").textContent)));
}

/** A browser scrolls to the focus only if it is off the screen, and counts under the bar as on it. */
function uncover({ target }) {
  const covered = byId("bar").getBoundingClientRect().bottom + 8 - target.getBoundingClientRect().top;
  if (covered > 0 && target.tabIndex >= 0 && target.matches(":focus-visible")) scrollBy(0, -covered);
}

following(document.documentElement, applyTheme);
prefersDark.onchange = render;
byId("theme").onclick = () => change({ theme: isDark() ? "light" : "dark" }, { minor: true });

byId("skip").append(linkTo("results", "Skip to the results"));
byId("up").append(linkTo("contents", "Contents"));
byId("entries").append(...[...entries.keys()].map(entryButton), following(make("p", { class: "note" }), entriesHint));
byId("overview").append(...study.overview.map((section) => sectionView(section)));
if (study.cases.length > 1) byId("overview").after(caseChooser());
showing(byId("case"), caseNumber, caseView);
byId("closing").append(...study.closing.map((section) => sectionView(section)));

const measureBar = () => document.documentElement.style.setProperty("--bar", `${byId("bar").offsetHeight}px`);
new ResizeObserver(measureBar).observe(byId("bar"));
byId("results").addEventListener("focusin", uncover);
addEventListener("rendered", finish);
addEventListener("popstate", followUrl);
render(); // The bar has its height only now, and a link's section must stop under it.
measureBar();
followUrl();
