// Showing text so that nothing in it can hide, for a person who must judge it.
import { h } from "./dom.js";
import { tokens } from "./libraries.js";

// Control, format and bidirectional characters, odd spaces, and letters that draw nothing.
const unseen = /((?:(?![\t\n ])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800])+)/u;

// A longer text is shown whole too, but as one plain block, which browsers lay out much faster.
const maxListedLines = 5000;
// Colouring parses the whole text at once, so a longer one stays plain.
const maxColoured = 200_000;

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
  const body = text.replace(/\n$/, "");
  if (body.split("\n", maxListedLines + 1).length > maxListedLines) return h("pre", { className: "listing" }, reveal(text));
  const lines = [h("div")];
  let at = 0;
  /**
   * @param {number} end
   * @param {string} [className]
   */
  const addUpTo = (end, className) => {
    body.slice(at, end).split("\n").forEach((piece, index) => {
      if (index) lines.push(h("div"));
      lines.at(-1)?.append(className ? h("span", { className }, reveal(piece)) : reveal(piece));
    });
    at = end;
  };
  for (const { from, to, className } of body.length > maxColoured ? [] : tokens(body, language)) {
    addUpTo(from);
    addUpTo(to, className);
  }
  addUpTo(body.length);
  for (const line of flagged) lines[line - 1]?.classList.add("flagged");
  return h("pre", { className: "listing" }, ...lines);
}
