// The code editor. Its look is in static/assets/code.css.
import { defaultKeymap, history, historyKeymap, indentLess, indentMore } from "@codemirror/commands";
import { bracketMatching, forceParsing, indentOnInput, indentUnit, syntaxHighlighting } from "@codemirror/language";
import { lintGutter, lintKeymap, setDiagnostics } from "@codemirror/lint";
import { highlightSelectionMatches, search, searchKeymap } from "@codemirror/search";
import { Compartment, EditorState } from "@codemirror/state";
import { drawSelection, EditorView, highlightActiveLineGutter, highlightSpecialChars, keymap, lineNumbers, placeholder } from "@codemirror/view";
import { highlighter, languageSupport } from "./languages.js";

/** @param {EditorView} view */
function indent(view) {
  const { state } = view;
  if (state.selection.ranges.some((range) => !range.empty)) return indentMore(view);
  view.dispatch(state.replaceSelection(state.facet(indentUnit)), { scrollIntoView: true, userEvent: "input" });
  return true;
}

/**
 * Indenting needs the syntax tree, which a busy machine may not have finished. The key's usual command comes next.
 * @param {EditorView} view
 */
function finishParsing(view) {
  forceParsing(view, view.state.selection.main.head, 1000);
  return false;
}

const keys = keymap.of([
  // The page runs the code, so the editor must not add a line as well.
  { key: "Mod-Enter", run: () => true },
  { key: "Ctrl-Enter", run: () => true },
  { key: "Enter", run: finishParsing },
  { key: "Tab", run: indent, shift: indentLess },
  ...defaultKeymap, ...historyKeymap, ...searchKeymap, ...lintKeymap,
]);

/** @type {typeof import("../static/assets/libraries.js").createEditor} */
export function createEditor(parent, { attributes, hint, nonce, changed }) {
  const language = new Compartment();
  let languageName = "";
  /** @param {string} doc */
  const stateOf = (doc) => EditorState.create({
    doc,
    extensions: [
      keys, history(), search({ top: true }), highlightSelectionMatches(), drawSelection(), EditorState.allowMultipleSelections.of(true),
      lintGutter(), lineNumbers(), highlightActiveLineGutter(), highlightSpecialChars(), placeholder(hint),
      language.of(languageSupport(languageName)), syntaxHighlighting(highlighter), indentOnInput(), bracketMatching(),
      EditorView.cspNonce.of(nonce), EditorView.contentAttributes.of(attributes),
      EditorView.updateListener.of((update) => update.docChanged && changed()),
    ],
  });
  const view = new EditorView({ parent, state: stateOf("") });
  return {
    get text() {
      return view.state.doc.toString();
    },

    set text(text) {
      view.setState(stateOf(text));
      view.scrollDOM.scrollTo(0, 0);
    },

    setLanguage(name) {
      if (name === languageName) return;
      languageName = name;
      view.dispatch({ effects: language.reconfigure(languageSupport(name)) });
    },

    setMarks(marks) {
      const { doc } = view.state;
      view.dispatch(setDiagnostics(view.state, marks.map(({ line, severity, message }) => {
        // A parser may blame the line after the last.
        const { from, to, text } = doc.line(Math.max(1, Math.min(line, doc.lines)));
        return { from: from + Math.max(0, text.search(/\S/)), to, severity, message };
      })));
    },
  };
}
