// The canvas's toolbar, and what ties the canvas to the form.

import { models } from "../core/catalogue.js";
import { byId, clamp, radios } from "../core/dom.js";
import { watch } from "../core/signal.js";
import { toast } from "../core/toast.js";
import { view } from "../core/views.js";
import { draft, edit, shapeSize, unset } from "../form/draft.js";
import { blank, change, drawing, future, isBlank, past, redo, undo } from "./drawing.js";
import { startEdges } from "./edges.js";
import { contents, startLayers } from "./layers.js";
import { findStrokes, isFindingStrokes, place } from "./photo.js";
import { brush, brushWidth, startPointers, tip } from "./pointers.js";
import { startViewport } from "./viewport.js";

/** Smaller paper would be too coarse to draw on. */
const LEAST_SIDE = 512;

/** @param {Partial<typeof brush.value>} changes */
export function setBrush(changes) {
  brush.value = { ...brush.value, ...changes };
}

/** @param {number} size */
function setSize(size) {
  setBrush({ sizes: { ...brush.value.sizes, [tip()]: clamp(size, 1, 256) } });
}

/** @param {number} factor */
export function scaleBrush(factor) {
  setSize(brush.value.sizes[tip()] * factor);
}

function showPhoto() {
  change({ strokes: null });
  edit({ canvasUse: "start" });
}

async function showStrokes() {
  await findStrokes();
  edit({ canvasUse: "lines" });
}

/**
 * @param {Blob} photo
 * @param {{ mayBeSketch: boolean }} origin
 */
export async function openOnCanvas(photo, { mayBeSketch }) {
  const isSketch = (await place(photo)) && mayBeSketch;
  edit({ canvasUse: "start" });
  // The picture decides the size now.
  unset(["width", "height"]);
  view.value = "canvas";
  if (!isSketch) return;
  await showStrokes();
  const run = () => drawing.value.strokes && showPhoto();
  toast("This looks like a drawing, so its strokes are shown.", { label: "Keep the photo", run });
}

/** Blank paper has the shape that the form asks for. */
function fitPaper() {
  if (!isBlank()) return;
  const typed = (/** @type {"width" | "height"} */ side) =>
    clamp(Number(draft.value.settings[side]) || shapeSize()[side], 8, 4096);
  const scale = Math.max(LEAST_SIDE / Math.max(typed("width"), typed("height")), 1);
  const [width, height] = [typed("width"), typed("height")].map((it) => Math.round(it * scale));
  const isSame = width === drawing.value.width && height === drawing.value.height;
  if (!isSame) drawing.value = blank(width, height);
}

function startTools() {
  const size = byId("brush-size", HTMLInputElement);
  const colour = byId("colour", HTMLInputElement);
  for (const radio of radios("tool")) radio.onchange = () => setBrush({ tool: radio.value });
  for (const radio of radios("layer")) {
    radio.onchange = () => setBrush({ layer: /** @type {Layer} */ (radio.value), tool: "brush" });
  }
  // Small sizes need the finer steps.
  size.oninput = () => setSize(2 ** size.valueAsNumber);
  colour.oninput = () => setBrush({ colour: colour.value, tool: "brush" });
  watch([brush, drawing], () => {
    const { layer, tool, sizes } = brush.value;
    for (const radio of [...radios("tool"), ...radios("layer")]) {
      radio.checked = [layer, tool].includes(radio.value);
    }
    size.valueAsNumber = Math.log2(sizes[tip()]);
    size.ariaValueText = byId("brush-pixels").textContent = `${Math.round(brushWidth())} px`;
    colour.value = brush.value.colour;
    colour.disabled = layer === "mask";
  });
}

function hint() {
  if (isFindingStrokes.value) return "Finding the strokes…";
  if (brush.value.layer === "mask") {
    const isEmpty = !drawing.value.photo && !contents.value.sketch;
    return isEmpty
      ? "A mask needs a picture or a sketch under it."
      : "Paint over what should change.";
  }
  return isBlank()
    ? "Draw here, or drop a photo of a sketch."
    : "Drag an edge to extend the picture.";
}

function startActions() {
  const file = byId("canvas-file", HTMLInputElement);
  const strokesOnly = byId("strokes-only", HTMLInputElement);
  byId("undo").onclick = undo;
  byId("redo").onclick = redo;
  byId("open").onclick = () => file.click();
  file.onchange = async () => {
    const [photo] = file.files ?? [];
    file.value = "";
    if (photo) await openOnCanvas(photo, { mayBeSketch: true });
  };
  byId("clear").onclick = () => {
    change(blank(drawing.value.width, drawing.value.height));
    fitPaper();
  };
  strokesOnly.onchange = () => (strokesOnly.checked ? showStrokes() : showPhoto());
  watch([drawing, contents, brush, isFindingStrokes], () => {
    byId("undo", HTMLButtonElement).disabled = !past.length;
    byId("redo", HTMLButtonElement).disabled = !future.length;
    byId("clear", HTMLButtonElement).disabled = isBlank();
    byId("extent").hidden = isBlank();
    byId("strokes-only-field").hidden = !drawing.value.photo;
    strokesOnly.checked = isFindingStrokes.value || Boolean(drawing.value.strokes);
    byId("canvas-hint").textContent = hint();
  });
}

export async function startCanvas() {
  startViewport();
  startPointers();
  startEdges();
  startTools();
  startActions();
  watch([draft, models], fitPaper);
  // Whoever works on the canvas means to use it.
  drawing.watchers.add(() => isBlank() || draft.value.useCanvas || edit({ useCanvas: true }));
  await startLayers();
}
