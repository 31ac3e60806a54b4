// Printed text as a terminal shows it: in colour, and with progress bars that redraw their line.
import { h } from "./dom.js";
import { colourReader } from "./libraries.js";

/* eslint-disable no-control-regex */
const control = /(\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\x1b[(][0-~]|\x1b[0-Z\\^-~]|[\0-\x08\n-\x1f])/;
const unfinishedControl = /\x1b(?:\[[0-?]{0,64}|\][^\x07\x1b\n]{0,2048}\x1b?|[(])?$/;
/* eslint-enable no-control-regex */

/** @param {string} text */
export const withoutControls = (text) => text.split(control).filter((piece, index) => index % 2 === 0 || piece === "\n").join("");

class Line {
  element = h("span");
  /** @type {string[]} */
  characters = [];
  /** @type {string[]} The CSS of each character. */
  styles = [];
  /** @type {{style: string, text: Text}[]} */
  #drawn = [];

  /** Text that has not changed keeps its node, and so stays selected. */
  draw() {
    let count = 0;
    for (let from = 0, to = 0; from < this.characters.length; from = to, count++) {
      const style = this.styles[from];
      while (to < this.characters.length && this.styles[to] === style) to++;
      const text = this.characters.slice(from, to).join(""), old = this.#drawn[count];
      if (old?.style === style && text.startsWith(old.text.data)) {
        old.text.appendData(text.slice(old.text.length));
      } else {
        this.#keep(count);
        this.#add(style, new Text(text));
      }
    }
    this.#keep(count);
  }

  /** @param {number} count */
  #keep(count) {
    while (this.#drawn.length > count) {
      this.#drawn.pop();
      this.element.lastChild?.remove();
    }
  }

  /**
   * @param {string} style
   * @param {Text} text
   */
  #add(style, text) {
    this.#drawn.push({ style, text });
    if (style) this.element.appendChild(h("span", {}, text)).style.cssText = style;
    else this.element.append(text);
  }
}

export class Terminal {
  element = h("span");
  /** About how many characters it shows. */
  size = 0;
  #lines = [new Line()];
  #row = 0;
  #column = 0;
  #style = "";
  #readColour = colourReader();
  #unfinished = "";

  constructor() {
    this.element.append(this.#lines[0].element);
  }

  /** @param {string} text May end in the middle of a control sequence. */
  write(text) {
    text = this.#unfinished + text;
    this.#unfinished = unfinishedControl.exec(text)?.[0] ?? "";
    /** @type {Set<Line>} */
    const touched = new Set();
    text.slice(0, text.length - this.#unfinished.length).split(control).forEach((piece, index) => {
      const line = this.#lines[this.#row], before = line.characters.length;
      if (index % 2) this.#obey(piece, line);
      else this.#print(piece, line);
      this.size += line.characters.length - before;
      touched.add(line);
    });
    for (const line of touched) line.draw();
  }

  /**
   * @param {string} text
   * @param {Line} line
   */
  #print(text, { characters, styles }) {
    for (const character of text) {
      styles[this.#column] = this.#style;
      characters[this.#column++] = character;
    }
  }

  /**
   * The cursor stays within the text, so that a few bytes can't ask for a huge screen. Unknown sequences are dropped.
   * @param {string} sequence
   * @param {Line} line
   */
  #obey(sequence, { characters, styles }) {
    const number = parseInt(sequence.slice(2)) || 0, steps = number || 1;
    switch (sequence[1] === "[" ? sequence.at(-1) : sequence) {
      case "\n": this.#nextLine(); break;
      case "\r": this.#column = 0; break;
      case "\b": this.#column--; break;
      case "A": this.#row = Math.max(0, this.#row - steps); break;
      case "B": this.#row = Math.min(this.#lines.length - 1, this.#row + steps); break;
      case "C": this.#column += steps; break;
      case "D": this.#column -= steps; break;
      case "G": this.#column = steps - 1; break;
      case "K": characters.length = styles.length = number === 2 ? 0 : this.#column; break;
      case "m": this.#style = this.#readColour(sequence); break;
    }
    this.#column = Math.max(0, Math.min(this.#column, this.#lines[this.#row].characters.length));
  }

  #nextLine() {
    this.#column = 0;
    if (++this.#row < this.#lines.length) return;
    this.#lines.push(new Line());
    this.element.append("\n", this.#lines[this.#row].element);
    this.size++;
  }
}

/** @param {string} text */
export function printed(text) {
  const terminal = new Terminal();
  terminal.write(text);
  return h("pre", { className: "stream", tabIndex: 0 }, terminal.element);
}
