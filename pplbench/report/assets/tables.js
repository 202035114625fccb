// Tables, sorted as the view says.
"use strict";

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

  const key = `sort.${name}`, orders = (i) => ({ ascending: `up.${columns[i]}`, descending: `down.${columns[i]}` });
  const direction = (i) => Object.keys(orders(i)).find((way) => orders(i)[way] === view.get(key)) ?? null;
  const turn = (i) => change({ [key]: orders(i)[direction(i) === "ascending" ? "descending" : "ascending"] }, { minor: true });
  const headers = columns.map((title, i) =>
    make("th", { scope: "col", ...column(i) }, make("button", { onclick: () => turn(i) }, !byEntry && mark(title), title)));

  let sorted = null;
  function sort(table) {
    if (sorted === view.get(key)) return;
    sorted = view.get(key);
    headers.forEach((header, j) => (header.ariaSort = direction(j)));
    const i = headers.findIndex((header) => header.ariaSort), sign = direction(i) === "ascending" ? 1 : -1;
    const cells = records.map((record) => (i > 0 ? record.cells[i - 1] : { text: record.name }));
    const words = (cell) => cell.text || cell.detail || "";
    const order = (a, b) =>
      ("value" in b) - ("value" in a) || sign * ("value" in a ? a.value - b.value : words(a).localeCompare(words(b), "en", { numeric: true }));
    table.append(...[...cells.keys()].sort((a, b) => (i < 0 ? 0 : order(cells[a], cells[b]))).map((place) => bodies[place]));
  }
  const table = following(make("table", { class: name }, make("thead", {}, make("tr", {}, headers)), bodies), sort);
  return [make("div", { class: "scroller", tabindex: 0 }, table), note(text)];
}
