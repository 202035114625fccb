// Turns the layers of a model's figures into Plotly's traces and layouts.
"use strict";

/** A scatter or heat map. All of a figure's panels share their scales. */
function panelPlot(layer, figure, entry, look, width) {
  const peers = figure.layers.filter((other) => other.type === layer.type);
  const extent = (pick) => {
    const values = peers.flatMap(pick).filter((v) => Number.isFinite(v)).sort((a, b) => a - b);
    return [values[0], values.at(-1)];
  };
  const titles = [figure.x_label, figure.y_label];
  if (layer.type === "HeatMap") {
    const { values, rows, columns } = layer, [zmin, zmax] = extent((peer) => peer.values.flat());
    const few = rows.length <= 8 && columns.length <= 6;
    const named = (names, i) => {
      const whole = [-0.5, names.length - 0.5], range = look.ranges?.[i] ?? (i ? whole.reverse() : whole);
      const room = i ? 150 : width - 110, cells = Math.abs(range[1] - range[0]);
      const letters = Math.min(14, Math.max(...names.map((name) => name.length)));
      // A few names across are turned rather than left out.
      const turned = !i && few && LETTER * letters + 8 > room / cells;
      const every = Math.ceil(((i || turned ? 16 : LETTER * letters + 8) * cells) / room);
      const tickvals = [...names.keys()].filter((place) => place % every === 0), ticktext = tickvals.map((place) => clipped(names[place], 14));
      return { ...axis(look, { title: titles[i] }, { range }), tickvals, ticktext, tickangle: turned ? -90 : 0, showgrid: false, fixedrange: few };
    };
    const trace = {
      type: "heatmap", z: values, zmin, zmax, colorscale: "Cividis", xgap: +few, ygap: +few,
      showscale: !few, colorbar: { thickness: 8, outlinewidth: 0 }, texttemplate: few ? "%{z:.2~g}" : "",
      hovertext: rows.map((row) => columns.map((column) => `${clipped(row, 40)}, ${clipped(column, 40)}`)),
      hovertemplate: "%{hovertext}<br>%{z:.4~g}<extra></extra>",
    };
    const axes = { xaxis: named(columns, 0), yaxis: named(rows, 1) };
    return { traces: [trace], layout: { ...frame(look, 220), margin: { l: 8, r: 8, t: 4, b: 8 }, ...axes } };
  }
  const [x, y, z] = layer.values;
  // Its height is the same either way, since the page makes room before it looks for WebGL.
  const solid = z && look.webgl();
  const axes = [0, 1, 2].map((i) => {
    const [low, high] = extent((peer) => peer.values[i] ?? []), margin = (high - low) / 20 || 1;
    const range = look.ranges?.[i] ?? [low - margin, high + margin];
    return axis(look, { title: titles[i] }, { range, room: solid ? 180 : i ? 280 : width - 90, upright: !solid && i > 0 });
  });
  const trace = { x, y, mode: "markers", hoverinfo: "skip", marker: { size: 3, opacity: 0.6, color: look.colour(entry) } };
  if (!solid) return { traces: [trace], layout: { ...frame(look, 360), xaxis: axes[0], yaxis: axes[1] } };
  // WebGL's labels drop tags but do not read entities.
  titles.forEach((title = "", i) => (axes[i].title = { text: title.replaceAll("<", "‹").slice(0, 30) }));
  const away = width < 420 ? 1.75 : 1.45, camera = { eye: { x: away, y: away, z: 0.8 }, center: { z: -0.15 } };
  const scene = { xaxis: axes[0], yaxis: axes[1], zaxis: axes[2], aspectmode: "cube", camera, uirevision: true };
  return {
    traces: [{ ...trace, z, type: "scatter3d", marker: { ...trace.marker, size: 2 } }],
    layout: { ...frame(look, 360), margin: { l: 0, r: 0, t: 0, b: 0 }, dragmode: "turntable", scene },
  };
}
