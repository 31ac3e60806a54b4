// The change sets that wait to be applied or discarded. They are kept for much longer than their runs.
/** @import {ChangeSet, Run} from "./types.js" */
import { latest } from "./api.js";
import { onChange } from "./changes.js";
import { changeSetEvents, showChangeSet } from "./changeset.js";
import { fillList, part } from "./dom.js";
import { when } from "./format.js";
import { reveal } from "./reveal.js";
import { show } from "./runs.js";

const list = latest((/** @type {ChangeSet[]} */ sets) => {
  part("section", "change-sets").hidden = !sets.length;
  fillList(part("ul", "change-list"), sets.map(({ id, changes, created, folders }) => ({
    id,
    name: reveal(changes.slice(0, 10).map(({ path }) => path.split(/[/\\]/).at(-1)).join(", ")),
    detail: reveal(`${when(created)} · ${folders.join(", ")}`),
  })), undefined, (id) => show(showChangeSet(id)));
});

export function startChangeList() {
  const refresh = () => list("changes");
  onChange("open", refresh);
  onChange("run", (/** @type {Run} */ run) => run.state === "finished" && refresh());
  changeSetEvents.addEventListener("settled", refresh);
}
