// Colouring parts of a text. It is scanned only as far as it is shown, and again only from an edit on.
import { h } from "./dom.js";
import { grammarOf } from "./grammars.js";

// Past this many in one piece, as in minified code, the rest stays plain.
const maxPainted = 4000;

export class Highlighter {
  #pattern;
  #text = "";
  /** @type {{start: number, end: number, kind: string}[]} */
  #tokens = [];

  /** @param {string} language */
  constructor(language) {
    this.#pattern = grammarOf(language).pattern;
  }

  /** @param {string} text */
  setText(text) {
    let same = 0;
    while (same < text.length && text.charCodeAt(same) === this.#text.charCodeAt(same)) same++;
    const lineStart = same && text.lastIndexOf("\n", same - 1);
    this.#tokens.length = this.#tokens.findLastIndex((token) => token.end < lineStart) + 1;
    this.#text = text;
  }

  /**
   * Gives the text between two offsets.
   * @param {number} from
   * @param {number} to
   * @param {(text: string) => Node | string} show
   */
  paint(from, to, show = (text) => text) {
    this.#scan(to);
    const first = this.#firstEndingAfter(from);
    const painted = document.createDocumentFragment();
    for (const { start, end, kind } of this.#tokens.slice(first, first + maxPainted)) {
      if (start >= to) break;
      const inside = this.#text.slice(Math.max(from, start), Math.min(to, end));
      painted.append(show(this.#text.slice(from, start)), h("span", { className: `token-${kind}` }, show(inside)));
      from = end;
    }
    painted.append(show(this.#text.slice(from, to)));
    return painted;
  }

  /** @param {number} to */
  #scan(to) {
    this.#pattern.lastIndex = this.#tokens.at(-1)?.end ?? 0;
    while (this.#pattern.lastIndex < to) {
      const match = this.#pattern.exec(this.#text);
      if (!match) return;
      for (const kind in match.groups) {
        if (match.groups[kind]) this.#tokens.push({ start: match.index, end: this.#pattern.lastIndex, kind });
      }
    }
  }

  /** @param {number} offset */
  #firstEndingAfter(offset) {
    let low = 0, high = this.#tokens.length;
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.#tokens[middle].end > offset) high = middle;
      else low = middle + 1;
    }
    return low;
  }
}

/**
 * Gives the offset at which each line starts, and last where one more would.
 * @param {string} text
 */
export function lineStarts(text) {
  const starts = [0];
  for (let at = text.indexOf("\n"); at >= 0; at = text.indexOf("\n", at + 1)) starts.push(at + 1);
  starts.push(text.length + 1);
  return starts;
}
