// The pictures that go with a request: the canvas, references, and those of reused settings.

import { drawing } from "../canvas/drawing.js";
import { contents, drawThumbnail } from "../canvas/layers.js";
import { decode } from "../canvas/photo.js";
import { detailsOf } from "../core/api.js";
import { byId, element, iconButton, radios } from "../core/dom.js";
import { watch } from "../core/signal.js";
import { view } from "../core/views.js";
import { draft, edit, PICTURES, references, supports, unset } from "./draft.js";
import { labelOf } from "./errors.js";
import { canvasHasContent, canvasUse, canvasUses, has, inputs, usesCanvas } from "./request.js";

/** @param {Source[]} sources */
export async function addReferences(sources) {
  // What the browser cannot show is refused now, and not when the job is sent.
  for (const source of sources) if (typeof source !== "string") (await decode(source)).close();
  references.value = [...references.value, ...sources];
}

/** @param {Source} source */
function thumbnail(source) {
  const image = element("img", { alt: "", draggable: false });
  if (typeof source === "string") {
    const shown = detailsOf(source.replace("gallery:", ""));
    shown.then((item) => (image.src = item.thumbnail)).catch(() => (image.alt = "Missing"));
  } else {
    image.src = URL.createObjectURL(source);
    image.onload = () => URL.revokeObjectURL(image.src);
  }
  return image;
}

function startReferences() {
  const file = byId("reference-file", HTMLInputElement);
  byId("add-reference").onclick = () => file.click();
  file.onchange = () => addReferences([...(file.files ?? [])]).finally(() => (file.value = ""));
  const list = byId("reference-list");
  watch([references], () => {
    const tile = (/** @type {Source} */ source, /** @type {number} */ index) => {
      const remove = () => (references.value = references.value.toSpliced(index, 1));
      const button = iconButton("close", `Remove reference ${index + 1}`, remove);
      return element("li", {}, thumbnail(source), button);
    };
    list.replaceChildren(...references.value.map(tile));
  });
  watch(inputs, () => {
    byId("references").hidden = !supports("reference-image");
    // A prompt calls them by these numbers, and the canvas comes first.
    list.classList.toggle("after-canvas", usesCanvas() && canvasUse() === "reference");
  });
}

function startReused() {
  byId("drop-reused").onclick = () => unset([...PICTURES, "controlnet"]);
  let shown = "";
  watch(inputs, () => {
    const names = usesCanvas() ? [] : PICTURES.filter(has);
    const sources = names.flatMap((name) =>
      name === "outpaint" ? [] : draft.value.settings[name],
    );
    byId("reused").hidden = !names.length;
    byId("reused-names").textContent = names.map(labelOf).join(", ");
    if (shown === (shown = sources.join())) return;
    byId("reused-list").replaceChildren(...sources.map((it) => element("li", {}, thumbnail(it))));
  });
}

/** What will be done with the canvas. */
function canvasTask() {
  if (!usesCanvas()) return "Not used";
  if (has("mask") && has("outpaint")) return "Repaints the mask and extends the edges";
  if (has("mask")) return "Repaints the mask";
  if (has("outpaint")) return "Extends the edges";
  const tasks = {
    start: "The model paints over it",
    lines: "The model follows its lines",
    reference: "A prompt calls it image 1",
  };
  return tasks[canvasUse()];
}

function startCanvasCard() {
  const used = byId("use-canvas", HTMLInputElement);
  const keepStrokes = byId("keep-strokes", HTMLInputElement);
  used.onchange = () => edit({ useCanvas: used.checked });
  keepStrokes.onchange = () => edit({ keepStrokes: keepStrokes.checked });
  for (const radio of radios("canvas-use")) {
    radio.onchange = () => edit({ canvasUse: /** @type {CanvasUse} */ (radio.value) });
  }
  byId("start-canvas").onclick = byId("show-canvas").onclick = () => (view.value = "canvas");
  watch([contents, drawing], () => drawThumbnail(byId("canvas-thumbnail", HTMLCanvasElement)));
  watch(inputs, () => {
    byId("start-canvas").hidden = canvasHasContent();
    byId("canvas-card").hidden = !canvasHasContent();
    byId("canvas-task").textContent = canvasTask();
    byId("canvas-uses").hidden = !usesCanvas() || canvasUses().length < 2;
    byId("keep-strokes-field").hidden = !usesCanvas() || !contents.value.sketch;
    used.checked = draft.value.useCanvas;
    keepStrokes.checked = draft.value.keepStrokes;
    for (const radio of radios("canvas-use")) {
      radio.checked = radio.value === canvasUse();
      for (const label of radio.labels ?? [])
        label.hidden = !canvasUses().some((it) => it === radio.value);
    }
  });
}

export function startAttachments() {
  startCanvasCard();
  startReferences();
  startReused();
}
