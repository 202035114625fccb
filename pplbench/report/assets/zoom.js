// Zooming and moving a plot, by its keys or by two fingers. Ranges are in Plotly's units: of a
// logarithmic axis, powers of ten.
"use strict";

const ZOOM_KEYS = {
  "+": { factor: 2 / 3 },
  "=": { factor: 2 / 3 },
  "-": { factor: 3 / 2 },
  ArrowLeft: { shift: [-0.2, 0] },
  ArrowRight: { shift: [0.2, 0] },
  ArrowDown: { shift: [0, -0.2] },
  ArrowUp: { shift: [0, 0.2] },
};

const axesOf = ({ scene, xaxis, yaxis }) => (scene ? [scene.xaxis, scene.yaxis, scene.zaxis] : [xaxis, yaxis]);
const rangesOf = (layout) => axesOf(layout).map((one) => (one.fixedrange ? null : [...one.range]));

/** Scaled by `factor` around a place, then shifted. Both are shares of each axis. */
function moved(ranges, { factor = 1, around = [], shift = [] }) {
  return ranges.map((range, i) => {
    if (!range) return null;
    const [start, end] = range, share = around[i] ?? 0.5, length = (end - start) * factor;
    const fixed = start + share * (end - start) + (shift[i] ?? 0) * length;
    return [fixed - share * length, fixed + (1 - share) * length];
  });
}

/** For the URL, with just enough digits. */
function rangesText(ranges) {
  const rounded = ([start, end]) => {
    const digits = 4 + Math.ceil(Math.log10(Math.max(Math.abs(start), Math.abs(end)) / Math.abs(end - start)));
    return [start, end].map((value) => Number(value.toPrecision(Math.min(17, Math.max(4, digits))))).join("_");
  };
  return ranges.map((range) => (range ? rounded(range) : "")).join("*");
}

/** A URL may have been cut short, or edited. */
function rangesFrom(text) {
  const usable = (range) => range.length === 2 && range.every(Number.isFinite) && range[0] !== range[1];
  return (text ?? "").split("*").map((part) => part.split("_").map(parseFloat)).map((range) => (usable(range) ? range : undefined));
}

/** Calls `preview` with new ranges while two fingers move, and `keep` when they lift. One finger scrolls the page. */
function onPinch(node, preview, keep) {
  let start, latest;
  const grip = ([a, b], box) => ({
    apart: Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY) || 1,
    at: [((a.clientX + b.clientX) / 2 - box.left) / box.width, (box.bottom - (a.clientY + b.clientY) / 2) / box.height],
  });
  const listen = (type, handle) => node.addEventListener(type, handle, { capture: true, passive: false });
  listen("touchstart", (event) => {
    if (event.touches.length !== 2 || !node.layout) return;
    event.preventDefault();
    event.stopPropagation(); // Plotly would take the second finger for a double click, which resets.
    const box = (node.querySelector(".nsewdrag") ?? node).getBoundingClientRect();
    start = { ...grip(event.touches, box), box, ranges: rangesOf(node.layout) };
    // A redrawn plot may drop the element under a finger, whose events then reach only that element.
    for (const { target } of event.touches) {
      target.addEventListener("touchmove", move, { passive: false });
      for (const type of ["touchend", "touchcancel"]) target.addEventListener(type, lift);
    }
  });
  function move(event) {
    if (!start || event.touches.length !== 2) return;
    event.preventDefault();
    const now = grip(event.touches, start.box), shift = start.at.map((share, i) => share - now.at[i]);
    preview((latest = moved(start.ranges, { factor: start.apart / now.apart, around: start.at, shift })));
  }
  function lift() {
    if (latest) keep(latest);
    start = latest = null;
  }
}
