// Builds the page from its JSON. Text enters the document only as text nodes, never as markup.
"use strict";

const byId = (id) => document.getElementById(id);
const data = (id) => JSON.parse(byId(id).textContent);
const study = data("study");

const SYMBOLS = {
  circle: "M1 6a5 5 0 1 0 10 0a5 5 0 1 0-10 0",
  square: "M1 1h10v10H1z",
  diamond: "M6 0l6 6-6 6-6-6z",
  "triangle-up": "M6 1l6 10H0z",
  "triangle-down": "M6 11L0 1h12z",
  cross: "M4 0h4v4h4v4H8v4H4V8H0V4h4z",
  star: "M6 0l1.6 4.2H12L8.5 7l1.3 4.6L6 9l-3.8 2.6L3.5 7 0 4.2h4.4z",
};
const entries = new Map(
  study.entries.map(([label, colour], place) => [label, { colour, place, symbol: Object.keys(SYMBOLS)[place % 7], shown: true }]),
);
const isDark = () => document.documentElement.classList.contains("dark");

function make(tag, attributes = {}, ...children) {
  const drawn = ["svg", "path", "line", "circle"].includes(tag);
  const node = drawn ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) node[key] = value;
    else if (value !== undefined && value !== null) node.setAttribute(key, value);
  }
  node.append(...children.flat().filter(Boolean));
  return node;
}

// Colours

/** The same hue, lightened or darkened if it would vanish on this theme's ground. */
function legible(hex) {
  const rgb = [1, 3, 5].map((i) => parseInt(hex.slice(i, i + 2), 16));
  const light = (0.3 * rgb[0] + 0.59 * rgb[1] + 0.11 * rgb[2]) / 255;
  const shift = isDark() ? (v) => 255 - (255 - v) * Math.min(1, 0.52 / (1 - light)) : (v) => v * Math.min(1, 0.7 / light);
  return `#${rgb.map((v) => Math.round(shift(v)).toString(16).padStart(2, "0")).join("")}`;
}

const colourOf = (label, place = 0) => legible(entries.get(label)?.colour ?? study.palette[place % study.palette.length]);
const inkOf = (label) => `color: var(--entry-${entries.get(label).place})`;
const mark = (label) =>
  entries.has(label) &&
  make("svg", { class: "mark", style: inkOf(label), "aria-hidden": true }, make("path", { d: SYMBOLS[entries.get(label).symbol], fill: "currentColor" }));

let webgl;
function currentLook() {
  const style = getComputedStyle(document.body);
  return {
    ...Object.fromEntries(["card", "ink", "soft", "rule"].map((name) => [name, style.getPropertyValue(`--${name}`).trim()])),
    font: style.fontFamily,
    touch: matchMedia("(pointer: coarse)").matches,
    webgl: () => (webgl ??= Boolean(document.createElement("canvas").getContext("webgl"))),
    colour: colourOf,
    symbol: (label) => entries.get(label)?.symbol,
    owns: (label) => entries.has(label),
    shown: (label) => entries.get(label)?.shown ?? true,
  };
}

function setTheme(dark) {
  const root = document.documentElement;
  root.classList.toggle("dark", dark);
  byId("theme").textContent = dark ? "Light" : "Dark";
  for (const [label, { place }] of entries) root.style.setProperty(`--entry-${place}`, colourOf(label));
  study.palette.forEach((colour, place) => root.style.setProperty(`--palette-${place}`, legible(colour)));
  refresh();
}

// Plots are drawn when they come near the screen, and again once they are stale.

const plots = new Map();
const watcher = new IntersectionObserver(
  (changes) => {
    for (const { target, isIntersecting } of changes) {
      if (plots.has(target)) plots.get(target).near = isIntersecting;
    }
    drawStale();
  },
  { rootMargin: "500px" },
);

function plot(title, build) {
  const height = build({ ...currentLook(), webgl: () => false }, 400).layout.height;
  const node = make("div", { class: "plot", role: "img", "aria-label": title, style: `height: ${height}px` });
  plots.set(node, { build, stale: true });
  watcher.observe(node);
  return node;
}

function drawStale(all = false) {
  for (const [node, state] of plots) {
    if (!node.isConnected) {
      watcher.unobserve(node);
      Plotly.purge(node);
      plots.delete(node);
    } else if (state.stale && (state.near || all)) {
      const look = currentLook(), { traces, layout } = state.build(look, node.clientWidth);
      const modeBarButtons = [["resetViews", "toImage"]];
      node.style.height = `${layout.height}px`;
      state.stale = false;
      Plotly.react(node, traces, { ...layout, width: node.clientWidth }, { modeBarButtons, displaylogo: false, scrollZoom: false, ...(look.touch && { displayModeBar: false }) });
    }
  }
}

function refresh() {
  for (const node of document.querySelectorAll("[data-entry]")) node.hidden = !entries.get(node.dataset.entry).shown;
  for (const state of plots.values()) state.stale = true;
  drawStale();
}

// Parts

const note = (text) => text && make("p", { class: "note" }, text);
const owned = (label) => (entries.has(label) ? { "data-entry": label, hidden: entries.get(label).shown ? null : "" } : {});

function chartView(chart) {
  let whole = false;
  const node = plot(chart.title, (look, width) => chartPlot(chart, { ...look, whole }, width));
  const zoom = ({ target }) => {
    whole = !whole;
    target.textContent = whole ? "Zoom in" : "Show all";
    plots.get(node).stale = true;
    drawStale();
  };
  const keyItem = ({ entry, name, style = 0, colour = 0 }) => {
    const ink = entry ? inkOf(entry) : `color: var(--palette-${colour % study.palette.length})`;
    const dashes = ["none", "2 3", "7 4", "7 3 2 3"][style];
    const line = make("line", { x2: 26, y1: 4, y2: 4, stroke: "currentColor", "stroke-width": 2, "stroke-dasharray": dashes });
    return make("span", owned(entry), make("svg", { style: ink }, line), [!chart.tab && entry, name].filter(Boolean).join(", "));
  };
  return [
    make("div", { class: "heading" }, make("h3", {}, chart.title), chart.y?.view && make("button", { onclick: zoom }, "Show all")),
    node,
    chart.keyed && make("div", { class: "key" }, chart.series.map(keyItem)),
    note(chart.note),
  ];
}

function panelsView(figure) {
  const picture = (layer) =>
    layer.type === "Images" ? make("img", { src: layer.source, alt: layer.name }) : plot(layer.name, (look, width) => panelPlot(layer, figure, figure.tab, look, width));
  const panel = (layer) => make("div", { class: layer.type }, layer.type === "Chart" ? chartView(layer) : [make("h4", {}, layer.name), picture(layer)]);
  return [make("h3", {}, figure.title), make("div", { class: "panels" }, figure.layers.map(panel)), note(figure.note)];
}

const listingView = (listing) => [make("h3", {}, listing.title), note(listing.note), listing.text && make("pre", { tabindex: 0 }, listing.text)];

function tableView({ name, columns, records, note: text }) {
  const interval = (label, [at, low, high]) =>
    make("svg", { class: "interval", style: inkOf(label), "aria-hidden": true },
      make("line", { x1: "0%", x2: "100%", y1: 5, y2: 5, stroke: "var(--rule)" }),
      make("line", { x1: `${100 * low}%`, x2: `${100 * high}%`, y1: 5, y2: 5, stroke: "currentColor", "stroke-width": 2.5 }),
      make("circle", { cx: `${100 * at}%`, cy: 5, r: 4, fill: "currentColor" }));
  const byEntry = columns[0] === "entry", column = (i) => (byEntry || !i ? {} : owned(columns[i]));
  const bodies = records.map(({ name: label, cells, remarks = [] }) =>
    make("tbody", byEntry ? owned(label) : {},
      make("tr", {},
        make("th", { scope: "row" }, make("div", {}, byEntry && mark(label), label)),
        cells.map((cell, i) =>
          make("td", { "data-value": cell.value, ...column(i + 1) },
            make("span", {}, cell.text), cell.detail && make("small", {}, cell.detail), cell.span && interval(label, cell.span)))),
      remarks.length &&
        make("tr", {}, make("td", { class: "remark", colspan: columns.length }, remarks.map(([term, why]) => make("p", {}, make("b", {}, term), ` ${why}`))))));

  function sort(i) {
    const sign = headers[i].ariaSort === "ascending" ? -1 : 1;
    headers.forEach((header, j) => (header.ariaSort = j !== i ? null : sign > 0 ? "ascending" : "descending"));
    const cells = records.map((record) => (i ? record.cells[i - 1] : { text: record.name }));
    const order = (a, b) =>
      ("value" in b) - ("value" in a) || sign * ("value" in a ? a.value - b.value : a.text.localeCompare(b.text, "en", { numeric: true }));
    table.append(...[...cells.keys()].sort((a, b) => order(cells[a], cells[b])).map((place) => bodies[place]));
  }
  const headers = columns.map((title, i) =>
    make("th", { scope: "col", ...column(i) }, make("button", { onclick: () => sort(i) }, !byEntry && mark(title), title)));
  const table = make("table", { class: name }, make("thead", {}, make("tr", {}, headers)), bodies);
  return [make("div", { class: "scroller", tabindex: 0 }, table), note(text)];
}

const VIEWS = { Chart: chartView, Panels: panelsView, Listing: listingView, Table: tableView };

// Sections

function chooser(title, names, choose) {
  const options = names.map((name) => make("option", {}, name));
  const onchange = ({ target }) => {
    choose(target.selectedIndex);
    drawStale();
  };
  return make("label", {}, title, make("select", { onchange }, options));
}

function sectionView({ title, parts, note: text }) {
  const card = (part) =>
    make("div", { class: `card ${part.type}${part.small ? " small" : ""}`, "data-name": part.name }, VIEWS[part.type](part));
  const tabs = [...new Set(parts.map((part) => part.tab).filter(Boolean))];
  const common = parts.filter((part) => !part.tab), tabbed = make("div", { class: "parts" });
  const show = (place) => tabbed.replaceChildren(...parts.filter((part) => part.tab && part.tab === tabs[place]).map(card));
  show(0);
  return make("section", {}, make("h2", {}, title), note(text), make("div", { class: "parts" }, common.map(card)),
    tabs.length > 1 ? chooser("Show", tabs, show) : tabs.length && make("p", { class: "owner" }, mark(tabs[0]), tabs[0]), tabbed);
}

function showCase(number) {
  const { verdict, sections } = data(`case-${number}`);
  const words = study.cases.length > 1 ? [make("div", { class: "verdict" }, verdict.map((text) => make("p", {}, text)))] : [];
  byId("case").replaceChildren(...words, ...sections.map(sectionView));
}

function entryButton([label, entry]) {
  const onclick = ({ currentTarget }) => {
    currentTarget.ariaPressed = entry.shown = !entry.shown;
    refresh();
  };
  return make("button", { "aria-pressed": true, title: `Show or hide ${label}`, onclick }, mark(label), label);
}

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
prefersDark.onchange = () => setTheme(prefersDark.matches);
byId("theme").onclick = () => setTheme(!isDark());
setTheme(prefersDark.matches);

byId("entries").append(...[...entries].map(entryButton), note(entries.size > 1 ? "Select one to hide it." : ""));
byId("overview").append(...study.overview.map(sectionView));
if (study.cases.length > 1) byId("chooser").append(make("h2", {}, "Case by case"), chooser("Case", study.cases, showCase));
showCase(0);
byId("closing").append(...study.closing.map(sectionView));

let width = innerWidth;
onresize = () => {
  if (width === innerWidth) return; // A phone's address bar changes the height as it scrolls.
  width = innerWidth;
  refresh();
};
onbeforeprint = () => drawStale(true);
