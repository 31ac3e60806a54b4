// Plain stand-ins for what the console gets from libraries. If the build had npm, the server sends the bundle of
// ../../bundle in place of this file.

/** @typedef {{from: number, to: number, className: string}} Token */
/** @typedef {{line: number, severity: "error" | "warning", message: string}} Mark */

/**
 * @typedef {object} Editor
 * @property {string} text Setting it starts a new document, with no marks and nothing to undo.
 * @property {(name: string) => void} setLanguage
 * @property {(marks: Mark[]) => void} setMarks
 */

/**
 * @param {HTMLElement} parent
 * @param {{attributes: Record<string, string>, hint: string, nonce: string, changed: () => void}} options
 * @returns {Editor}
 */
export function createEditor(parent, { attributes, hint, changed }) {
  const area = document.createElement("textarea");
  const all = { ...attributes, placeholder: hint, wrap: "off", spellcheck: "false", autocapitalize: "off" };
  for (const [name, value] of Object.entries(all)) area.setAttribute(name, value);
  area.oninput = changed;
  parent.append(area);
  return {
    get text() {
      return area.value;
    },
    set text(text) {
      area.value = text;
    },
    setLanguage() {},
    setMarks() {},
  };
}

/** @type {(text: string, language: string) => Token[]} Returns the parts of a text to colour, in order. */
export const tokens = () => [];

/** @type {() => (code: string) => string} Makes a function that is given each colour code in turn, and returns the CSS for the text after it. */
export const colourReader = () => () => "";
