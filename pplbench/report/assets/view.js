// All that the reader has chosen is in the URL, after its #. A control only changes that, and the
// page then follows it. So Back, reload and a shared link need no code of their own.
"use strict";

let view = new URLSearchParams(location.hash.slice(1));
const followers = new Map();

/** Has `update` bring the node into line with the view, for as long as it is in the document. */
function following(node, update) {
  followers.set(node, update);
  return node;
}

function render() {
  // A follower may add others, which this loop then reaches too.
  for (const [node, update] of followers) {
    if (node.isConnected) update(node);
    else followers.delete(node);
  }
  dispatchEvent(new Event("rendered"));
}

/** The view with these keys set to a value or a list of values, or removed if that is null. */
function viewWith(changes) {
  const changed = new URLSearchParams(view);
  for (const [key, values] of Object.entries(changes)) {
    changed.delete(key);
    for (const value of [values ?? []].flat()) changed.append(key, value);
  }
  return changed;
}

/** A `minor` change, such as a zoom, is no step for Back to undo. */
function change(changes, { minor = false } = {}) {
  view = viewWith(changes);
  try {
    history[minor ? "replaceState" : "pushState"]("seen", "", `#${view}`);
  } catch {
    // A frame in a notebook may have no history. The page works without.
  }
  render();
}

function goTo(id) {
  const place = byId(id);
  place?.scrollIntoView();
  place?.focus({ preventScroll: true });
}

function followUrl() {
  view = new URLSearchParams(location.hash.slice(1));
  render();
  if (history.state) return; // The browser knows where the reader was.
  goTo(view.get("at"));
  if (view.has("at")) change({}, { minor: true });
}

function linkTo(id, text) {
  const onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    change({ at: id });
    goTo(id);
  };
  const aim = (link) => link.setAttribute("href", `#${viewWith({ at: id })}`), link = make("a", { onclick }, text);
  aim(link);
  return following(link, aim);
}

const isShown = (label) => !view.getAll("hide").includes(label);
const caseNumber = () => (study.cases[view.get("case") - 1] === undefined ? 1 : Number(view.get("case")));
