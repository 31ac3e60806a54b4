// What the console gets from libraries. It replaces static/assets/libraries.js, which describes each export.
export { colourReader } from "./colours.js";
export { createEditor } from "./editor.js";
export { tokens } from "./languages.js";
