// Which part of the page is in front, and its colours.

import { byId } from "./dom.js";
import { watch } from "./signal.js";
import { remembered } from "./storage.js";

/** @typedef {"create" | "picture" | "canvas" | "gallery" | "models"} View */

/** Where this matches, the form is a view of its own. Elsewhere it is always shown. */
const narrow = matchMedia("(max-width: 760px)");

export const view = remembered("view", /** @type {View} */ ("create"));

export function showForm() {
  if (narrow.matches) view.value = "create";
}

export function startViews() {
  const tabs = [...byId("views").querySelectorAll("button")];
  for (const tab of tabs) tab.onclick = () => (view.value = /** @type {View} */ (tab.value));
  narrow.onchange = () => {
    if (!narrow.matches && view.value === "create") view.value = "picture";
  };
  narrow.dispatchEvent(new Event("change"));
  watch([view], () => {
    document.body.dataset.view = view.value;
    for (const tab of tabs) tab.ariaCurrent = tab.value === view.value ? "page" : null;
  });

  const theme = remembered("theme", "");
  watch([theme], () => (document.documentElement.style.colorScheme = theme.value));
  byId("theme").onclick = () => {
    // The second press goes back to following the system.
    const other = matchMedia("(prefers-color-scheme: dark)").matches ? "light" : "dark";
    theme.value = theme.value === other ? "" : other;
  };
}
