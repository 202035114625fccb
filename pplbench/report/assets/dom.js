// Elements, and the page's JSON. Text enters the document only as text nodes, never as markup.
"use strict";

const byId = (id) => document.getElementById(id);
const data = (id) => JSON.parse(byId(id).textContent);
const study = data("study");

function make(tag, attributes = {}, ...children) {
  const drawn = ["svg", "path", "line", "circle"].includes(tag);
  const node = drawn ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) node[key] = value;
    else if (value !== undefined && value !== null) node.setAttribute(key, value);
  }
  node.append(...children.flat().filter(Boolean));
  return node;
}

const note = (text) => text && make("p", { class: "note" }, text);

/** Letters, digits and hyphens: never a path, an option or a hidden file. */
const slug = (text) => text.toLowerCase().match(/[\p{L}\p{N}]+/gu)?.join("-") ?? "";
