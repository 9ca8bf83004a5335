// Keyboard shortcuts. The dialog in index.html lists them.

import { scaleBrush, setBrush } from "./canvas/canvas.js";
import { redo, undo } from "./canvas/drawing.js";
import { isSpaceHeld } from "./canvas/pointers.js";
import { fit, zoom } from "./canvas/viewport.js";
import { byId, takesText } from "./core/dom.js";
import { showForm, view } from "./core/views.js";
import { generate } from "./form/form.js";
import { remove, restore } from "./pictures/actions.js";

/** @typedef {Record<string, (() => unknown) | undefined>} Keys */

const showKeys = () => byId("keys", HTMLDialogElement).showModal();

/** @type {Keys} */
const ANYWHERE = {
  1: () => (view.value = "picture"),
  2: () => (view.value = "canvas"),
  3: () => (view.value = "gallery"),
  "?": showKeys,
  p() {
    showForm();
    byId("setting-prompt").focus();
  },
  "/"() {
    if (!byId("search").offsetParent) view.value = "gallery";
    byId("search").focus();
  },
};

/** @type {Record<string, Keys | undefined>} */
const BY_VIEW = {
  canvas: {
    b: () => setBrush({ layer: "sketch", tool: "brush" }),
    m: () => setBrush({ layer: "mask", tool: "brush" }),
    e: () => setBrush({ tool: "eraser" }),
    h: () => setBrush({ tool: "move" }),
    "[": () => scaleBrush(0.8),
    "]": () => scaleBrush(1.25),
    "+": () => zoom(1.25),
    "=": () => zoom(1.25),
    "-": () => zoom(0.8),
    0: fit,
    "ctrl z": undo,
    "ctrl shift z": redo,
    "ctrl y": redo,
  },
  picture: {
    arrowleft: () => byId("previous").click(),
    arrowright: () => byId("next").click(),
    delete: () => byId("finished").hidden || remove(),
    "ctrl z": () => restore(),
  },
  gallery: { delete: remove, "ctrl z": () => restore() },
};

/** @param {KeyboardEvent} event */
function onKey(event) {
  const { target } = event;
  // Some keyboards type brackets with AltGr, which Windows reports as Ctrl and Alt.
  const hasCtrl = (event.ctrlKey && !event.altKey) || event.metaKey;
  const key =
    (hasCtrl ? (event.shiftKey ? "ctrl shift " : "ctrl ") : "") + event.key?.toLowerCase();
  const isTaken =
    event.defaultPrevented ||
    takesText(target) ||
    (key.startsWith("arrow") && (event.altKey || target instanceof HTMLInputElement)) ||
    byId("keys", HTMLDialogElement).open;
  const shortcut = isTaken ? undefined : (BY_VIEW[view.value]?.[key] ?? ANYWHERE[key]);
  const action = key === "ctrl enter" ? generate : shortcut;
  if (key === " " && !takesText(target)) isSpaceHeld.value = true;
  if (key === "escape" && takesText(target) && target instanceof HTMLElement) target.blur();
  if (!action) return;
  event.preventDefault();
  // A key that is held must not fill the queue, or empty the gallery.
  if (!(event.repeat && ["ctrl enter", "delete"].includes(key))) action();
}

export function startKeys() {
  byId("show-keys").onclick = showKeys;
  byId("close-keys").onclick = () => byId("keys", HTMLDialogElement).close();
  addEventListener("keydown", onKey);
  addEventListener("keyup", ({ key }) => key === " " && (isSpaceHeld.value = false));
  addEventListener("blur", () => (isSpaceHeld.value = false));
}
