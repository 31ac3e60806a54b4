// Asking the person a question in a modal dialog.
/** @import {Child} from "./dom.js" */
import { h } from "./dom.js";

/** @typedef {{label: string, tone?: "primary" | "danger"}} Choice */

export const isAsking = () => document.querySelector("dialog[open]") !== null;

/**
 * Gives the label of the choice that was made, or "" for Cancel and Escape. The focus starts on a primary choice, else on Cancel.
 * @param {Child} heading
 * @param {Child[]} content
 * @param {Choice[]} choices
 * @returns {Promise<string>}
 */
export function ask(heading, content, choices) {
  const title = h("h2", {}, heading);
  const dialog = h("dialog", { className: "card", ariaLabel: title.textContent },
    title,
    h("div", { className: "scroll" }, ...content),
    h("div", { className: "bar" },
      h("button", { value: "Cancel", autofocus: !choices.some(({ tone }) => tone === "primary"), onclick: () => dialog.close() }, "Cancel"),
      ...choices.map(({ label, tone = "" }) =>
        h("button", { value: label, className: tone, autofocus: tone === "primary", onclick: () => dialog.close(label) }, label))));
  // A key that is still held from opening the dialog must not answer it.
  dialog.onkeydown = (event) => {
    if (event.repeat && event.key === "Enter") event.preventDefault();
  };
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue);
    };
  });
}
