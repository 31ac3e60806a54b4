// The workbench's code editor.
import { part } from "./dom.js";
import { createEditor } from "./libraries.js";

const parent = part("div", "editor");

/** An edit sends "input" up the page, as it does from any other control. */
export const editor = createEditor(parent, {
  attributes: { id: "code", "aria-label": "Content", "aria-describedby": "editor-keys" },
  hint: "Write or paste here",
  nonce: part("meta", "style-nonce").nonce ?? "",
  changed: () => parent.dispatchEvent(new Event("input", { bubbles: true })),
});

// The editor's own events also come from its search fields, and before it has read the change.
parent.addEventListener("input", (event) => event.target !== parent && event.stopPropagation());
