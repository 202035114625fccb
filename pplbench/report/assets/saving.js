// A plot as a PNG file that stands alone: with its title, what it is of, and a legend.
"use strict";

const SAVED_WIDTH = 900;

function legendTrace({ text, entry, colour, style = 0 }, keyed, look) {
  const color = look.colour(entry, colour);
  const looks = keyed ? { mode: "lines", line: { color, dash: DASHES[style] } } : { mode: "markers", marker: { color, size: 9, symbol: look.symbol(entry) } };
  return { x: [null], y: [null], name: clipped(text, 50), ...looks };
}

/** `about` names the case and the tab. `key` is that of `keyOf`. */
async function savePlot({ traces, layout }, { title, about, key = [], keyed }, look) {
  const subject = [document.querySelector("h1").textContent, ...about];
  const legend = key.filter((item) => look.shown(item.entry)).map((item) => legendTrace(item, keyed, look));
  const figure = {
    data: [...traces.map((trace) => ({ ...trace, showlegend: false })), ...legend],
    layout: {
      ...layout,
      showlegend: legend.length > 0,
      margin: { l: 20, r: 20, t: 80, b: 20 },
      title: { text: clipped(title, 90), subtitle: { text: clipped(subject.join(" · "), 120) }, font: { color: look.ink }, x: 0.02 },
    },
  };
  const height = Math.max(layout.height + 130, 120 + 20 * legend.length);
  const href = await Plotly.toImage(figure, { format: "png", width: SAVED_WIDTH, height, scale: 2 });
  const name = [title, ...about, subject[0]].map((text) => [...slug(text)].slice(0, 40).join(""));
  make("a", { href, download: `${name.filter(Boolean).join("_")}.png` }).click();
}
