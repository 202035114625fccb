// The parts of parts.py as cards. `scope` has the case that they belong to, if any: its `number` and `title`.
"use strict";

const heading = (tag, title, tools) => make("div", { class: "heading" }, make(tag, {}, title), tools);
const zoomKeyOf = (scope, ...names) => ["zoom", scope.number, ...names].filter(Boolean).join(".");
const aboutOf = (scope, ...names) => [scope.title, ...names].filter(Boolean);

function chartView(chart, scope) {
  const zoomKey = zoomKeyOf(scope, chart.tab, chart.name), key = keyOf(chart);
  const caption = { title: chart.title, about: aboutOf(scope, chart.tab), key, keyed: chart.keyed };
  const { node, tools } = plotView((look, width) => chartPlot(chart, look, width), zoomKey, caption, Boolean(chart.y?.view));
  const keyItem = ({ text, entry, style = 0, colour = 0 }) => {
    const ink = entry ? inkOf(entry) : `color: var(--palette-${colour % study.palette.length})`;
    const dashes = ["none", "2 3", "7 4", "7 3 2 3"][style];
    const line = make("line", { x2: 26, y1: 4, y2: 4, stroke: "currentColor", "stroke-width": 2, "stroke-dasharray": dashes });
    return make("span", owned(entry), make("svg", { style: ink }, line), text);
  };
  const nameBelow = (line) => {
    const names = view.has(zoomKey) ? [] : chart.below.filter(isShown);
    line.textContent = names.length ? `Below this view: ${names.join(", ")}.` : "";
  };
  return [
    heading("h3", chart.title, tools),
    node,
    chart.keyed && make("div", { class: "key" }, key.map(keyItem)),
    note(chart.note),
    chart.below?.length && following(make("p", { class: "note" }), nameBelow),
  ];
}

function panelsView(figure, scope) {
  function picture(layer, place) {
    if (layer.type === "Images") return [heading("h4", layer.name), make("img", { src: layer.source, alt: layer.name })];
    const caption = { title: [figure.title, layer.name].filter(Boolean).join(": "), about: aboutOf(scope, figure.tab) };
    const build = (look, width) => panelPlot(layer, figure, figure.tab, look, width);
    const { node, tools } = plotView(build, zoomKeyOf(scope, figure.tab, figure.name, place + 1), caption);
    return [heading("h4", layer.name, tools), node];
  }
  const panel = (layer, place) => make("div", { class: layer.type }, layer.type === "Chart" ? chartView(layer, scope) : picture(layer, place));
  return [make("h3", {}, figure.title), make("div", { class: "panels" }, figure.layers.map(panel)), note(figure.note)];
}

function listingView({ title, note: words, text, from_end: fromEnd }) {
  const code = make("code", {}, text);
  async function copy({ currentTarget: button }) {
    try {
      await navigator.clipboard.writeText(text);
      button.textContent = "Copied";
    } catch {
      // A page that is served without TLS has no clipboard.
      getSelection().selectAllChildren(code);
      button.textContent = document.execCommand("copy") ? "Copied" : "Selected";
    }
    setTimeout(() => (button.textContent = "Copy"), 2000);
  }
  const tools = text && make("div", { class: "tools" }, make("button", { onclick: copy, "aria-live": "polite" }, "Copy"));
  return [heading("h3", title, tools), note(words), text && make("pre", { tabindex: 0, class: fromEnd ? "from-end" : null }, code)];
}

const VIEWS = { Chart: chartView, Panels: panelsView, Listing: listingView, Table: tableView };

/** Whether anything is left of it without the hidden entries. */
function partIsShown({ type, tab, entry, series, columns, records }) {
  const some = (labels) => !labels.some((label) => entries.has(label)) || labels.some((label) => entries.has(label) && isShown(label));
  if (type === "Table") return some(columns[0] === "entry" ? records.map((record) => record.name) : columns.slice(1));
  return some([tab]) && some(series?.map((one) => one.entry) ?? [entry]);
}

function cardView(part, scope) {
  const card = make("div", { class: `card ${part.type}${part.small ? " small" : ""}`, "data-name": part.name }, VIEWS[part.type](part, scope));
  return following(card, () => (card.hidden = !partIsShown(part)));
}
