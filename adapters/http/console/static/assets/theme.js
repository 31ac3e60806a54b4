// Light or dark: the system's choice, unless the person has picked the other.
import { part } from "./dom.js";

const storageKey = "sandbox.theme";

export function startTheme() {
  const style = document.documentElement.style;
  style.colorScheme = localStorage.getItem(storageKey) ?? "";
  part("button", "theme").onclick = () => {
    const opposite = matchMedia("(prefers-color-scheme: dark)").matches ? "light" : "dark";
    style.colorScheme = style.colorScheme === opposite ? "" : opposite;
    localStorage.setItem(storageKey, style.colorScheme);
  };
}
