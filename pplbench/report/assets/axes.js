// What all plots share: their frame, their axes, and labels that keep clear of each other.
"use strict";

const LETTER = 7.5, LINE = 26; // The pixels that a tick label needs: per character, and down an axis

/** Plotly reads tags and entities in all its labels. */
const inert = (text = "") => text.replace(/[&<>]/g, (c) => ({ "&": "&amp;", "<": "&lt;", ">": "&gt;" })[c]);
const clipped = (text, most) => {
  const letters = [...text], half = Math.floor(most / 2);
  return inert(letters.length > most ? [...letters.slice(0, half), "…", ...letters.slice(1 - half)].join("") : text);
};

/** On at most two lines of that length, broken between words if it can be. */
function wrapped(text, most) {
  const letters = [...text];
  if (letters.length <= most) return inert(text);
  const gap = letters.slice(0, most).findLastIndex((letter) => /[-_ ,]/.test(letter)) + 1;
  const cut = gap > most / 3 ? gap : Math.floor(most);
  return `${inert(letters.slice(0, cut).join(""))}<br>${clipped(letters.slice(cut).join(""), most)}`;
}

function frame(look, height) {
  return {
    height,
    margin: { l: 8, r: 20, t: 18, b: 8 },
    font: { color: look.soft, family: look.font, size: 12 },
    hoverlabel: { bgcolor: look.card, font: { color: look.ink } },
    paper_bgcolor: look.card,
    plot_bgcolor: look.card,
    showlegend: false,
    hovermode: "closest",
    barmode: "overlay",
    dragmode: look.touch ? false : "zoom", // A finger must still scroll the page.
  };
}

/** An axis over `values`, or over `range` if the reader has zoomed. `room` is its length in pixels. */
function axis(look, { title, log, view: first } = {}, { values = [], range, room = 400, upright = false } = {}) {
  const scaled = (v) => (log ? Math.log10(v) : v);
  const made = {
    title: { text: clipped(title ?? "", 60), font: { size: 12.5 }, standoff: 8 },
    type: log ? "log" : "linear",
    range: range ?? (look.whole ? undefined : first?.map(scaled)),
    gridcolor: look.rule,
    zeroline: false,
    automargin: true,
    tickangle: 0,
    ticklabelstandoff: 3,
  };
  const seen = values.filter((v) => v !== null).map(scaled).filter(Number.isFinite).sort((a, b) => a - b);
  let [low, high] = made.range ?? [seen[0], seen.at(-1)];
  // Less than a decade would magnify noise.
  if (log && !range && high - low < 1) [low, high] = made.range = [(low + high) / 2 - 0.58, (low + high) / 2 + 0.58];
  made.autorange = !made.range;
  if (!(low < high)) return { ...made, nticks: 3, tickformat: ",.8~g" };
  // Plotly pads a range of its own by about this much.
  const spare = made.range ? 0 : (high - low) / 14;
  const ticks = roomyTicks(log, low - spare, high + spare, room, upright);
  return { ...made, tickvals: ticks, ticktext: ticks.map(tickText) };
}

function tickText(value) {
  const size = Math.abs(value), plain = !size || (size >= 1e-4 && size < 1e7);
  const text = plain ? value.toLocaleString("en", { maximumSignificantDigits: 12 }) : value.toExponential().replace("+", "");
  return text.replace(/^-(?!0$)/, "−").replace(/^-/, "");
}

/** The densest set of round values whose labels do not meet. Plotly's own choice ignores their width. */
function roomyTicks(log, low, high, room, upright) {
  const pixel = (value) => (((log ? Math.log10(value) : value) - low) / (high - low)) * room;
  const half = (value) => (upright ? LINE : LETTER * tickText(value).length + 11) / 2;
  const clear = (ticks) => ticks.slice(1).every((v, i) => pixel(v) - pixel(ticks[i]) >= half(v) + half(ticks[i]));
  const multiples = (step, from, to) => {
    const first = Math.ceil(from / step), count = Math.min(50, Math.floor(to / step) - first + 1);
    return Array.from({ length: count }, (_, i) => Number(((first + i) * step).toPrecision(12)));
  };
  const steps = (least) => [1, 2, 5, 10, 20, 50, 100].map((n) => n * 10 ** Math.floor(Math.log10(least))).filter((step) => step >= least);
  const [from, to] = log ? [10 ** low, 10 ** high] : [low, high];
  let choices = steps((to - from) / 10).map((step) => multiples(step, from, to));
  if (log && high - low > 0.8) {
    const powers = (step, digits) => multiples(step, Math.floor(low), high).flatMap((p) => digits.map((d) => Number(`${d}e${p}`)));
    const dense = high - low < 12 ? [powers(1, [1, 2, 5]), powers(1, [1, 3])] : [];
    choices = [...dense, ...steps(Math.max(1, (high - low) / 10)).map((step) => powers(step, [1]))];
  }
  return choices.map((ticks) => ticks.filter((v) => from <= v && v <= to)).find(clear) ?? [];
}
