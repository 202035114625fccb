// Plots are drawn when they come near the screen, and again when the view has changed them.
"use strict";

const plots = new Map();
const watcher = new IntersectionObserver(
  (changes) => {
    for (const { target, isIntersecting } of changes) {
      if (plots.has(target)) plots.get(target).near = isIntersecting;
    }
    drawPlots();
  },
  { rootMargin: "500px" },
);

function drawPlots(all = false) {
  for (const [node, { near, refresh }] of plots) {
    if (!node.isConnected) {
      watcher.unobserve(node);
      Plotly.purge(node);
      plots.delete(node);
    } else if ((near || all) && node.clientWidth) refresh();
  }
}

/**
 * A plot, and the buttons for its heading. `build` makes its traces and layout from a look and a width.
 * `zoomKey` is the key in the view for its ranges, or for "all" in place of a narrower first range.
 */
function plotView(build, zoomKey, caption, narrowed = false) {
  const zoom = () => view.get(zoomKey);
  const look = (ranges = rangesFrom(zoom())) => ({ ...currentLook(), ranges, whole: zoom() === "all" });
  const outline = () => build({ ...look(), webgl: () => false }, 400).layout; // Cheap, and enough for its height
  const zooms = axesOf(outline()).some((one) => !one.fixedrange);
  const zoomTo = (value) => change({ [zoomKey]: Array.isArray(value) ? rangesText(value) : value }, { minor: true });
  let drawn, sized;

  function draw(ranges) {
    const fresh = !node.layout, { traces, layout } = build(look(ranges), node.clientWidth);
    Plotly.react(node, traces, { ...layout, width: node.clientWidth }, { displayModeBar: false, scrollZoom: false, doubleClick: false, showTips: false });
    if (!fresh) return;
    node.on("plotly_relayout", (changes) => /axis\.range/.test(Object.keys(changes)) && zoomTo(rangesOf(node.layout)));
    node.on("plotly_doubleclick", () => zoomTo(null));
  }
  function refresh() {
    const wanted = JSON.stringify([zoom(), view.getAll("hide"), isDark(), node.clientWidth]);
    if (drawn === wanted) return;
    drawn = wanted;
    draw();
  }
  function step(how) {
    refresh();
    zoomTo(moved(rangesOf(node.layout), how));
  }
  function onkeydown(event) {
    const how = ZOOM_KEYS[event.key];
    // Until it is zoomed, the arrows scroll the page.
    if (event.ctrlKey || event.metaKey || event.altKey || !(how ? how.factor || zoom() : event.key === "0")) return;
    event.preventDefault();
    if (how) step(how);
    else zoomTo(null);
  }
  function resize() {
    const hidden = JSON.stringify(view.getAll("hide"));
    if (sized !== hidden) node.style.height = `${outline().height}px`;
    sized = hidden;
  }
  function save() {
    const figure = build(look(), SAVED_WIDTH - 200), camera = node.layout?.scene?.camera;
    if (camera) figure.layout.scene.camera = camera;
    savePlot(figure, caption, look());
  }

  const keys = zooms ? { tabindex: 0, onkeydown, "aria-keyshortcuts": "Plus - 0 ArrowLeft ArrowRight ArrowUp ArrowDown" } : {};
  const node = following(make("div", { class: "plot", role: "img", "aria-label": caption.title, ...keys }), resize);
  plots.set(node, { refresh });
  watcher.observe(node);
  if (zooms) onPinch(node, draw, zoomTo);

  const tool = (text, title, onclick) => make("button", { title, "aria-label": title, onclick }, text);
  const back = following(make("button", { onclick: () => zoomTo(zoom() || !narrowed ? null : "all") }), (button) => {
    if (!zoom() && !narrowed && button === document.activeElement) node.focus();
    button.textContent = zoom() ? "Reset" : "Show all";
    button.hidden = !zoom() && !narrowed;
  });
  const zoomTools = zooms ? [back, tool("+", "Zoom in", () => step(ZOOM_KEYS["+"])), tool("−", "Zoom out", () => step(ZOOM_KEYS["-"]))] : [];
  return { node, tools: make("div", { class: "tools" }, zoomTools, tool("Save", "Save as PNG", save)) };
}

addEventListener("rendered", () => drawPlots());
addEventListener("resize", () => drawPlots());
addEventListener("beforeprint", () => drawPlots(true));
