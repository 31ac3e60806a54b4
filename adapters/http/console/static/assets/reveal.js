// Showing text so that nothing in it can hide, for a person who must judge it.
import { h } from "./dom.js";
import { Highlighter, lineStarts } from "./highlight.js";

// Control, format and bidirectional characters, odd spaces, and letters that draw nothing.
const unseen = /((?:(?![\t\n ])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800])+)/u;

// A longer text is shown whole too, but as one plain block, which browsers lay out much faster.
const maxListedLines = 5000;

/** @param {string} character */
const codePoint = (character) => `U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}`;

/** @param {string} text */
export const hasUnseen = (text) => unseen.test(text);

/**
 * Gives text with a label in place of each character that can't be seen.
 * @param {string} text
 */
export function reveal(text) {
  const shown = document.createDocumentFragment();
  text.split(unseen).forEach((piece, index) => {
    shown.append(index % 2 ? h("mark", { className: "unseen" }, Array.from(piece, codePoint).join(" ")) : piece);
  });
  return shown;
}

/**
 * Gives numbered, coloured lines. They wrap, so that nothing lies beyond the edge.
 * @param {string} text
 * @param {string} language
 * @param {number[]} flagged Line numbers.
 */
export function listing(text, language = "", flagged = []) {
  const starts = lineStarts(text.replace(/\n$/, ""));
  if (starts.length > maxListedLines) return h("pre", { className: "listing" }, reveal(text));
  const highlighter = new Highlighter(language);
  highlighter.setText(text);
  return h("pre", { className: "listing" }, ...starts.slice(1).map((next, index) =>
    h("div", { className: flagged.includes(index + 1) ? "flagged" : "" }, highlighter.paint(starts[index], next - 1, reveal))));
}
