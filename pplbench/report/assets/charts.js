// Turns the charts of parts.py into Plotly's traces and layouts.
// `look` has the theme's colours and any zoom, and says how each entry is drawn and whether it is shown.
"use strict";

const DASHES = ["solid", "dot", "dash", "dashdot"];
const SHORT_NAME = 18;
const minus = (values, others) => values.map((v, i) => (v === null ? null : v - (others[i] ?? others)));

function chartPlot(chart, look, width) {
  const series = chart.series.filter((one) => look.shown(one.entry));
  // The rows of hidden entries close up.
  const rowOf = (one) => Math.round(one.y[0]), ofEntries = chart.series.filter((one) => one.entry);
  const byEntry = chart.rows && ofEntries.length && ofEntries.every((one) => chart.rows[rowOf(one)] === one.entry);
  const kept = [...(chart.rows ?? []).keys()].filter((row) => !byEntry || series.some((one) => rowOf(one) === row));
  const rows = kept.map((row) => chart.rows[row]);
  const place = (y) => (byEntry ? y - Math.round(y) + kept.indexOf(Math.round(y)) : y);
  const traces = series.flatMap((one) => seriesTraces({ ...one, y: one.y.map(place) }, chart, rows, look));
  const guides = chart.guides ?? [];
  const along = (key) => [
    ...series.flatMap((one) => [one[key], ...((key === "x") === Boolean(chart.rows) && one.kind !== "columns" ? [one.low, one.high] : [])]),
    ...guides.filter((guide) => guide.axis === key).map((guide) => guide.at),
  ].flat();
  // The height must not depend on the width, so it leaves room for any name that might wrap.
  const longest = Math.max(0, ...rows.map((name) => name.length)), least = longest > SHORT_NAME ? 36 : 26;
  const perRow = Math.max(least, byEntry ? 0 : Math.min(48, 22 + 3 * new Set(series.map((one) => one.entry)).size));
  const height = look.owns(chart.tab) ? Math.max(250, 80 + 20 * rows.length) : chart.rows ? 80 + perRow * Math.max(2, rows.length) : 330;
  const letters = Math.min(Math.max(SHORT_NAME, width / 17), longest);
  const beside = 30 + LETTER * (chart.rows ? letters : 7) + (chart.y?.title ? 25 : 0);
  const layout = {
    ...frame(look, height),
    xaxis: axis(look, chart.x, { values: along("x"), range: look.ranges?.[0], room: width - beside }),
    yaxis: axis(look, chart.y, { values: along("y"), range: look.ranges?.[1], room: height - 75, upright: true }),
    shapes: guides.map((guide) => guideShape(guide, look)),
    annotations: guides.filter((guide) => guide.name && guide.to === undefined).map((guide) => guideName(guide, chart, look)),
  };
  if (chart.rows) {
    Object.assign(layout.yaxis, {
      tickvals: rows.map((_, i) => i),
      ticktext: rows.map((name) => wrapped(name, letters)),
      range: [rows.length - 0.4, -0.6],
      autorange: false,
      ticklabelstandoff: 6,
      showgrid: false,
      fixedrange: true,
    });
    const stripe = { type: "rect", xref: "paper", x0: 0, x1: 1, layer: "below", line: { width: 0 }, fillcolor: look.rule, opacity: 0.3 };
    const dodged = series.some((one) => one.kind === "dots" && one.y.some((y) => y % 1));
    if (dodged) layout.shapes.push(...rows.flatMap((_, i) => (i % 2 ? [] : { ...stripe, y0: i - 0.5, y1: i + 0.5 })));
  }
  return { traces, layout };
}

function seriesTraces(series, chart, rows, look) {
  const { kind, x, y, low, high, entry, name, style = 0, opacity = 1, thickness = 0.6 } = series;
  const color = look.colour(entry, series.colour);
  const title = [entry, name].filter(Boolean).map((text) => clipped(text, 60)).join(", ");
  const figure = series.stands_for ?? (chart.rows ? "%{x:,.5~g}" : "%{x:,.4~g}, %{y:,.6~g}");
  const row = (at) => (chart.rows && rows[Math.round(at)] !== entry ? `, ${clipped(rows[Math.round(at)] ?? "", 60)}` : "");
  const trace = {
    x, y, opacity,
    name: inert(entry),
    hovertext: chart.rows ? y.map((at) => title + row(at)) : title,
    hovertemplate: `%{hovertext}<br>${figure}<extra></extra>`,
  };
  if (kind === "columns") {
    return { type: "bar", name: trace.name, x, y: minus(y, low), base: low, width: thickness, marker: { color }, hoverinfo: "skip" };
  }
  if (kind === "bars") {
    const length = minus(x, low), hovertemplate = "%{hovertext}<br>%{customdata:,.3~g}<extra></extra>";
    return { ...trace, type: "bar", orientation: "h", x: length, customdata: length, base: low, width: thickness, marker: { color }, hovertemplate };
  }
  if (kind === "line") {
    const line = { ...trace, mode: "lines", line: { color, dash: DASHES[style], width: opacity < 1 ? 1 : 2 } };
    const edge = { x, name: trace.name, mode: "lines", line: { width: 0 }, hoverinfo: "skip" };
    return low && high ? [{ ...edge, y: low }, { ...edge, y: high, fill: "tonexty", fillcolor: `${color}26` }, line] : line;
  }
  const size = chart.small ? 7 : 9, centre = chart.rows ? x : y;
  const marker = { symbol: look.symbol(entry), size, color: style ? look.card : color, line: { color, width: 1.5 } };
  const whisker = low && high && { array: minus(high, centre), arrayminus: minus(centre, low), color, width: 0, thickness: 1.5 };
  return { ...trace, mode: "markers", marker, ...(whisker && { [chart.rows ? "error_x" : "error_y"]: whisker }) };
}

function guideShape({ axis: along, at, to }, look) {
  const across = along === "x" ? "y" : "x";
  const place = { [`${along}0`]: at, [`${along}1`]: to ?? at, [`${across}ref`]: "paper", [`${across}0`]: 0, [`${across}1`]: 1 };
  if (to === undefined) return { ...place, type: "line", line: { color: look.soft, width: 1, dash: "4px,3px" } };
  return { ...place, type: "rect", layer: "below", fillcolor: look.soft, opacity: 0.2, line: { width: 0 } };
}

function guideName({ axis: along, at, name }, chart, look) {
  const value = chart[along]?.log ? Math.log10(at) : at;
  const place = along === "x" ? { x: value, y: 1, yref: "paper" } : { y: value, x: 0, xref: "paper", xanchor: "left", bgcolor: look.card };
  return { ...place, text: inert(name), yanchor: "bottom", showarrow: false };
}

/** What tells a chart's series apart: each one's `text`, and the first series that has it. */
function keyOf(chart) {
  const text = ({ entry, name }) => [entry !== chart.tab && entry, chart.keyed && name].filter(Boolean).join(", ");
  const telling = chart.series.filter((one) => text(one) && !chart.rows?.includes(one.entry));
  return telling.filter((one, i) => i === telling.findIndex((other) => text(other) === text(one))).map((one) => ({ ...one, text: text(one) }));
}
