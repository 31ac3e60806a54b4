// The languages that are coloured and indented.
/** @import {Language} from "@codemirror/language" */
/** @import {Token} from "../static/assets/libraries.js" */
import { javascriptLanguage, typescriptLanguage } from "@codemirror/lang-javascript";
import { pythonLanguage } from "@codemirror/lang-python";
import { indentUnit, StreamLanguage } from "@codemirror/language";
import { c, cpp, java } from "@codemirror/legacy-modes/mode/clike";
import { go } from "@codemirror/legacy-modes/mode/go";
import { rust } from "@codemirror/legacy-modes/mode/rust";
import { shell } from "@codemirror/legacy-modes/mode/shell";
import { highlightTree, tagHighlighter, tags } from "@lezer/highlight";

/** @type {Map<string, {language: Language, indent: string}>} */
const languages = new Map(Object.entries({
  python: { language: pythonLanguage, indent: "    " },
  javascript: { language: javascriptLanguage, indent: "  " },
  typescript: { language: typescriptLanguage, indent: "  " },
  bash: { language: StreamLanguage.define(shell), indent: "  " },
  go: { language: StreamLanguage.define(go), indent: "\t" },
  rust: { language: StreamLanguage.define(rust), indent: "    " },
  c: { language: StreamLanguage.define(c), indent: "    " },
  cpp: { language: StreamLanguage.define(cpp), indent: "    " },
  java: { language: StreamLanguage.define(java), indent: "    " },
}));

export const highlighter = tagHighlighter([
  { tag: tags.comment, class: "token-comment" },
  { tag: [tags.string, tags.regexp], class: "token-string" },
  { tag: [tags.keyword, tags.meta], class: "token-keyword" },
  { tag: [tags.number, tags.bool, tags.null, tags.atom], class: "token-constant" },
  { tag: [tags.function(tags.variableName), tags.function(tags.propertyName), tags.standard(tags.variableName)], class: "token-call" },
  { tag: [tags.typeName, tags.className], class: "token-type" },
]);

/** @param {string} name */
export function languageSupport(name) {
  const known = languages.get(name);
  return known ? [known.language, indentUnit.of(known.indent)] : [];
}

/** @type {typeof import("../static/assets/libraries.js").tokens} */
export function tokens(text, name) {
  /** @type {Token[]} */
  const found = [];
  const tree = languages.get(name)?.language.parser.parse(text);
  if (tree) highlightTree(tree, highlighter, (from, to, className) => found.push({ from, to, className }));
  return found;
}
