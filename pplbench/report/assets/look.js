// The theme, and each entry's colour and marker.
"use strict";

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
  study.entries.map(([label, colour], place) => [label, { colour, place, symbol: Object.keys(SYMBOLS)[place % 7] }]),
);
const prefersDark = matchMedia("(prefers-color-scheme: dark)");
const isDark = () => (view.has("theme") ? view.get("theme") === "dark" : prefersDark.matches);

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
    shown: isShown,
  };
}

function applyTheme(root) {
  root.classList.toggle("dark", isDark());
  byId("theme").textContent = isDark() ? "Light" : "Dark";
  for (const [label, { place }] of entries) root.style.setProperty(`--entry-${place}`, colourOf(label));
  study.palette.forEach((colour, place) => root.style.setProperty(`--palette-${place}`, legible(colour)));
}

/** The attribute that hides a node along with this entry, if it is one. */
const owned = (label) => (entries.has(label) ? { "data-entry": label } : {});
