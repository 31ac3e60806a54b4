// A terminal's colour codes.
import Anser from "anser";

/** @type {typeof import("../static/assets/libraries.js").colourReader} */
export function colourReader() {
  const anser = new Anser();
  return (code) => {
    const { fg, bg, decorations } = anser.ansiToJson(code)[1];
    // Programs choose colours for a terminal's background, not for the page's, so text on ours is kept readable.
    const ink = fg && (bg ? `rgb(${fg})` : `light-dark(oklch(from rgb(${fg}) min(l, 0.52) c h), oklch(from rgb(${fg}) max(l, 0.74) c h))`);
    return [
      ink && `color: ${ink}`,
      bg && `background: rgb(${bg})`,
      decorations.includes("bold") && "font-weight: 700",
      decorations.includes("dim") && "opacity: 0.7",
      decorations.includes("italic") && "font-style: italic",
      decorations.includes("underline") && "text-decoration: underline",
    ].filter(Boolean).join("; ");
  };
}
