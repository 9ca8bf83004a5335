// Paints the drawing onto three layers, and makes a request's pictures from them.

import { byId } from "../core/dom.js";
import { Signal, watch } from "../core/signal.js";
import { report } from "../core/toast.js";
import { blank, drawing } from "./drawing.js";
import { decode, scratch } from "./photo.js";

const MASK_COLOUR = "#ff2e88";

/** @param {string} name */
const surface = (name) =>
  /** @type {CanvasRenderingContext2D} */ (
    byId(`${name}-layer`, HTMLCanvasElement).getContext("2d")
  );

const layers = { photo: surface("photo"), sketch: surface("sketch"), mask: surface("mask") };

/** Which layers have anything on them. It is replaced after each repaint. */
export const contents = new Signal({ sketch: false, mask: false });

/** What the layers show now. */
let painted = blank(0, 0);
let painting = Promise.resolve();

/**
 * Paints the part of a mark that ends at one of its points, as a curve between midpoints.
 * @param {Mark} mark
 * @param {number} index
 */
function paintSegment({ layer, erases, colour, points }, index) {
  const context = layers[layer];
  const [first, second, third] = [2, 1, 0].map((back) => points[Math.max(index - back, 0)]);
  context.globalCompositeOperation = erases ? "destination-out" : "source-over";
  context.strokeStyle = context.fillStyle = layer === "mask" ? MASK_COLOUR : colour;
  context.lineCap = "round";
  context.lineWidth = second.width;
  context.beginPath();
  if (index === 0) {
    context.arc(first.x, first.y, first.width / 2, 0, 2 * Math.PI);
    return context.fill();
  }
  context.moveTo((first.x + second.x) / 2, (first.y + second.y) / 2);
  const end = { x: (second.x + third.x) / 2, y: (second.y + third.y) / 2 };
  // A curve whose control point is one of its ends is drawn with a gap.
  if (first === second || second === third) context.lineTo(end.x, end.y);
  else context.quadraticCurveTo(second.x, second.y, end.x, end.y);
  context.stroke();
}

/**
 * Adds a point to the mark that is being drawn, and shows it at once.
 * @param {Mark} mark
 * @param {Mark["points"][number]} point
 */
export function extend(mark, point) {
  if (!mark.points.length) painted = { ...painted, marks: [...painted.marks, mark] };
  paintSegment(mark, mark.points.push(point) - 1);
}

/**
 * @param {Drawing} shown
 * @param {Layer} layer
 */
function hasPaint({ marks, strokes, width, height }, layer) {
  const last = marks.findLast((mark) => mark.layer === layer);
  if (!last) return layer === "sketch" && Boolean(strokes);
  if (!last.erases) return true;
  const { data } = layers[layer].getImageData(0, 0, width, height);
  for (let at = 3; at < data.length; at += 4) if (data[at] > 127) return true;
  return false;
}

/** @type {{ source: Blob | null, picture: ImageBitmap | null }} */
let kept = { source: null, picture: null };

/**
 * The last picture is kept, so that undo on a large photo does not decode it again.
 * @param {Blob | null} source
 */
async function decoded(source) {
  if (source !== kept.source) {
    const picture = source && (await decode(source));
    kept.picture?.close();
    kept = { source, picture };
  }
  return kept.picture;
}

async function paint() {
  const next = drawing.value;
  const { width, height, photo, strokes, marks } = next;
  const keys = /** @type {const} */ (["width", "height", "photo", "strokes"]);
  const onlyAdds =
    keys.every((key) => painted[key] === next[key]) &&
    painted.marks.every((mark, index) => mark === marks[index]);
  if (onlyAdds && painted.marks === marks) return;
  if (!onlyAdds) {
    const picture = await decoded(strokes ?? photo);
    for (const { canvas } of Object.values(layers)) Object.assign(canvas, { width, height });
    if (picture) layers[strokes ? "sketch" : "photo"].drawImage(picture, 0, 0);
  }
  for (const mark of marks.slice(onlyAdds ? painted.marks.length : 0)) {
    mark.points.forEach((_, index) => paintSegment(mark, index));
  }
  painted = next;
  contents.value = { sketch: hasPaint(next, "sketch"), mask: hasPaint(next, "mask") };
}

/** Brings the layers up to date, which also takes away a mark that was begun and given up. */
export function repaint() {
  return (painting = painting.then(paint).catch(report));
}

export function startLayers() {
  watch([drawing], repaint);
  return painting;
}

/**
 * @param {OffscreenCanvasRenderingContext2D} context
 * @param {string} colour
 * @param {GlobalCompositeOperation} operation
 */
function flood(context, colour, operation) {
  Object.assign(context, { fillStyle: colour, globalCompositeOperation: operation });
  context.fillRect(0, 0, context.canvas.width, context.canvas.height);
}

/** The photo with the sketch on it. A photo alone goes as its own file, so that it loses nothing. */
export async function exportPicture() {
  await painting;
  const { photo, strokes, width, height } = painted;
  if (photo && !strokes && !contents.value.sketch) return photo;
  const flat = scratch(width, height);
  for (const layer of [layers.photo, layers.sketch]) flat.drawImage(layer.canvas, 0, 0);
  flood(flat, "white", "destination-over");
  return flat.canvas.convertToBlob();
}

/**
 * The sketch on white, or the mask in white on black.
 * @param {Layer} layer
 */
export async function exportLayer(layer) {
  await painting;
  const flat = scratch(painted.width, painted.height);
  flat.drawImage(layers[layer].canvas, 0, 0);
  if (layer === "mask") flood(flat, "white", "source-in");
  flood(flat, layer === "mask" ? "black" : "white", "destination-over");
  return flat.canvas.convertToBlob();
}

/** @param {HTMLCanvasElement} canvas */
export function drawThumbnail(canvas) {
  const scale = 128 / Math.max(painted.width, painted.height, 1);
  canvas.width = Math.ceil(painted.width * scale);
  canvas.height = Math.ceil(painted.height * scale);
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.imageSmoothingQuality = "high";
  for (const layer of Object.values(layers)) {
    context.globalAlpha = layer === layers.mask ? 0.5 : 1;
    context.drawImage(layer.canvas, 0, 0, canvas.width, canvas.height);
  }
}
