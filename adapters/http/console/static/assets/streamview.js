// A run's stdout or stderr, while it is printed and afterwards.
import { h } from "./dom.js";
import { Terminal } from "./terminal.js";

// A program can print faster than a page can grow. So output is drawn once a frame, and past the first of these
// numbers of characters, only the second is kept.
const maxLive = 128_000, tailLength = 16_000;

export class StreamView {
  #screen;
  #terminal = new Terminal();
  /** The latest text. The terminal lacks its last #undrawn characters. */
  #text = "";
  #undrawn = 0;
  #whole = true;
  #frame = 0;

  /** @param {"stdout" | "stderr"} name */
  constructor(name) {
    this.#screen = h("pre", { className: `stream ${name}`, tabIndex: 0 }, this.#terminal.element);
    this.element = h("section", { className: `part ${name}-part`, hidden: true },
      h("div", { className: "bar" }, h("h3", {}, name),
        h("label", { className: "check" }, h("input", { type: "checkbox", checked: name === "stderr" }), "Wrap")),
      this.#screen);
  }

  /** @param {string} text */
  add(text) {
    this.#text += text;
    this.#undrawn += text.length;
    if (this.#text.length > 2 * maxLive) {
      this.#text = this.#text.slice(-maxLive);
      this.#whole = false;
    }
    this.#frame ||= requestAnimationFrame(() => this.draw());
  }

  draw() {
    cancelAnimationFrame(this.#frame);
    this.#frame = 0;
    const screen = this.#screen, selected = this.#isSelected();
    const atEnd = screen.scrollHeight - screen.scrollTop - screen.clientHeight < 30;
    if (this.#undrawn <= this.#text.length && this.#terminal.size + this.#undrawn <= maxLive) {
      this.#terminal.write(this.#text.slice(this.#text.length - this.#undrawn));
    } else if (selected) {
      return;
    } else {
      this.#replace(`[…]${this.#text.slice(-tailLength)}`);
      this.#whole = false;
    }
    this.#undrawn = 0;
    this.element.hidden = !this.#text;
    if (atEnd && !selected) screen.scrollTop = screen.scrollHeight;
  }

  /**
   * Shows exactly this text. If that is what was streamed, its selection stays.
   * @param {string} text
   */
  set(text) {
    if (this.#whole && text === this.#text && text.length <= maxLive) return this.draw();
    cancelAnimationFrame(this.#frame);
    this.#replace(text);
    this.#text = text;
    this.#whole = true;
    this.#frame = this.#undrawn = 0;
    this.element.hidden = !text;
  }

  /** @param {"start" | "end"} place */
  scrollTo(place) {
    if (!this.#isSelected()) this.#screen.scrollTop = place === "end" ? this.#screen.scrollHeight : 0;
  }

  /** @param {string} text */
  #replace(text) {
    this.#terminal = new Terminal();
    this.#terminal.write(text);
    this.#screen.replaceChildren(this.#terminal.element);
  }

  #isSelected() {
    const selection = getSelection();
    return !!selection && !selection.isCollapsed && selection.containsNode(this.#screen, true);
  }
}
