// Tab, Shift+Tab and Enter in a textarea of code.

/**
 * Replaces the selection. Of the ways to do so, only execCommand keeps the browser's undo history.
 * @param {string} text
 */
const type = (text) => document.execCommand(text ? "insertText" : "delete", false, text);

/** @param {HTMLTextAreaElement} area */
const lineStart = ({ value, selectionStart }) => selectionStart && value.lastIndexOf("\n", selectionStart - 1) + 1;

/**
 * @param {HTMLTextAreaElement} area
 * @param {(line: string) => string} change
 */
function changeLines(area, change) {
  const { value, selectionStart, selectionEnd } = area;
  const start = lineStart(area);
  const end = `${value}\n`.indexOf("\n", Math.max(selectionStart, selectionEnd - 1));
  const before = value.slice(start, end);
  const after = before.split("\n").map(change).join("\n");
  if (after === before) return;
  area.setSelectionRange(start, end);
  // Chromium types line by line, and takes seconds over thousands: so large a change forgoes undo.
  if (after.length < 20_000) {
    type(after);
  } else {
    area.setRangeText(after);
    area.dispatchEvent(new Event("input", { bubbles: true }));
  }
  const caret = Math.max(start, selectionStart + after.length - before.length);
  if (selectionStart === selectionEnd) area.setSelectionRange(caret, caret);
  else area.setSelectionRange(start, start + after.length);
}

/**
 * @param {HTMLTextAreaElement} area
 * @param {() => string} unit Gives one level of indentation.
 */
export function handleIndentKeys(area, unit) {
  // After Escape, Tab moves the focus, so the keyboard is never trapped.
  let leaving = false;
  area.addEventListener("blur", () => (leaving = false));
  area.addEventListener("keydown", (event) => {
    if (event.isComposing || event.ctrlKey || event.metaKey || event.altKey || event.key === "Shift") return;
    if (event.key === "Enter") {
      event.preventDefault();
      const line = area.value.slice(lineStart(area), area.selectionStart);
      const margin = line.slice(0, line.length - line.trimStart().length);
      type(`\n${margin}${/(?:[:{[(]|\b(?:do|then))$/.test(line.trimEnd()) ? unit() : ""}`);
    } else if (event.key === "Tab" && !leaving) {
      event.preventDefault();
      if (event.shiftKey) changeLines(area, (line) => line.replace(new RegExp(`^(?:\t| {1,${unit().length}})`), ""));
      else if (area.selectionStart === area.selectionEnd) type(unit());
      else changeLines(area, (line) => line && unit() + line);
    }
    leaving = event.key === "Escape";
  });
}
