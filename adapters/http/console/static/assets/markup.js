// Showing HTML that a run made. It is parsed in a document that runs and loads nothing, and a known few elements are built anew from that.
import { h } from "./dom.js";

/** @param {string} list */
const names = (list) => new Set(list.split(/\s+/));

const copied = names(`b blockquote br caption code dd del details div dl dt em h1 h2 h3 h4 h5 h6 hr i ins kbd li ol p pre s small span
  strong sub summary sup table tbody td tfoot th thead tr u ul`);
// Of any other element only the content is kept, except for these, whose content is not for reading.
const dropped = names("script style title noscript noembed noframes iframe object svg select textarea");

/** @typedef {{createHTML(html: string): string}} Policy */
const { trustedTypes } = /** @type {{trustedTypes?: {createPolicy(name: string, rules: Policy): Policy}}} */ (/** @type {unknown} */ (window));
/** @type {Policy} */
const unchanged = { createHTML: (html) => html };
const parserInput = trustedTypes?.createPolicy("inert-parser", unchanged) ?? unchanged;

// Even in such a document, browsers report a style or an on… attribute as a breach of the page's policy, and every
// DataFrame has styles. A noncharacter inside those words keeps the parser quiet. Safety does not rest on it.
const breaker = "\uFDD0";
/** @param {string} html */
const muffle = (html) => html.replace(/st(?=yle)|\bo(?=n)/gi, `$&${breaker}`);
/** @param {string | null} text */
const restore = (text) => (text ?? "").replaceAll(breaker, "");

/**
 * @param {Node} source
 * @param {ParentNode} target
 */
function copyChildren(source, target) {
  for (const node of source.childNodes) {
    if (node instanceof Text) {
      target.append(restore(node.data));
    } else if (node instanceof HTMLImageElement) {
      const src = restore(node.getAttribute("src")), alt = restore(node.alt);
      target.append(src.startsWith("data:image/") ? h("img", { src, alt }) : alt);
    } else if (node instanceof HTMLElement && !(node instanceof HTMLFormElement) && !dropped.has(restore(node.localName))) {
      // A form is left out above because its fields' names can stand in for its properties.
      const copy = document.createElement(copied.has(node.localName) ? node.localName : "span");
      if (node instanceof HTMLTableCellElement) Object.assign(copy, { colSpan: node.colSpan, rowSpan: node.rowSpan });
      copyChildren(node, copy);
      target.append(copy);
    }
  }
}

/** @param {string} html */
export function inertMarkup(html) {
  const parsed = new DOMParser().parseFromString(parserInput.createHTML(muffle(html)), "text/html");
  const shown = h("div", { className: "markup" });
  copyChildren(parsed.body, shown);
  return shown;
}
