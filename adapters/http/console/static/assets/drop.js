// Files and folders that are dropped on the page.
/** @import {Upload} from "./files.js" */

/**
 * @param {FileSystemEntry} entry
 * @returns {Promise<Upload[]>}
 */
async function filesIn(entry) {
  if (entry.isFile) {
    /** @type {File} */
    const file = await new Promise((resolve, reject) => /** @type {FileSystemFileEntry} */ (entry).file(resolve, reject));
    return [{ path: entry.fullPath.slice(1), file }];
  }
  const reader = /** @type {FileSystemDirectoryEntry} */ (entry).createReader(), found = [];
  for (;;) {
    /** @type {FileSystemEntry[]} */
    const batch = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (!batch.length) return found.flat();
    for (const child of batch) found.push(await filesIn(child));
  }
}

/** @param {DataTransferItem} item */
function filesOf(item) {
  // What is dragged out of another program may have no place on the disk.
  const entry = item.webkitGetAsEntry(), file = item.getAsFile();
  return entry ? filesIn(entry) : file ? [{ path: file.name, file }] : [];
}

/**
 * @param {HTMLElement} area Has the class "dropping" while files are held over it.
 * @param {(files: Promise<Upload[]>) => void} dropped
 */
export function acceptDrops(area, dropped) {
  for (const type of /** @type {const} */ (["dragover", "dragleave", "drop"])) {
    // It captures, or the editor would take a file as text to insert.
    area.addEventListener(type, (event) => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      event.stopPropagation();
      area.classList.toggle("dropping", type === "dragover");
      if (type === "drop") dropped(Promise.all([...event.dataTransfer.items].map(filesOf)).then((lists) => lists.flat()));
    }, { capture: true });
  }
}
