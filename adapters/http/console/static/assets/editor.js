// The code editor: a textarea with transparent text, over a coloured copy of the lines that are in view.
import { part } from "./dom.js";
import { grammarOf } from "./grammars.js";
import { Highlighter, lineStarts } from "./highlight.js";
import { handleIndentKeys } from "./indent.js";

const area = part("textarea", "code");
const painted = part("pre", "painted");
const gutter = part("pre", "gutter");

let language = "";
let highlighter = new Highlighter(language);
let starts = lineStarts("");

function paint() {
  const lineHeight = parseFloat(getComputedStyle(area).lineHeight);
  const lines = starts.length - 1;
  const first = Math.max(0, Math.min(lines, Math.floor(area.scrollTop / lineHeight)) - 1);
  const last = Math.min(lines, first + Math.ceil(area.clientHeight / lineHeight) + 2);
  const y = first * lineHeight - area.scrollTop;
  painted.replaceChildren(highlighter.paint(starts[first], starts[last] - 1));
  painted.style.translate = `${-area.scrollLeft}px ${y}px`;
  gutter.textContent = Array.from({ length: last - first }, (_, index) => first + index + 1).join("\n");
  gutter.style.translate = `0 ${y}px`;
  gutter.style.width = `${Math.max(2, String(lines).length)}ch`;
}

function reread() {
  highlighter.setText(area.value);
  starts = lineStarts(area.value);
  paint();
}

export const editor = {
  get text() {
    return area.value;
  },

  set text(text) {
    area.value = text;
    area.setSelectionRange(0, 0);
    area.scrollTo(0, 0);
    reread();
  },

  /** @param {string} name */
  setLanguage(name) {
    if (name === language) return;
    language = name;
    highlighter = new Highlighter(name);
    reread();
  },
};

area.addEventListener("input", reread);
area.addEventListener("scroll", paint);
new ResizeObserver(paint).observe(part("div", "editor"));
handleIndentKeys(area, () => grammarOf(language).indent);
