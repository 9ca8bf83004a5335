// Brings a picture onto the canvas, and finds the strokes in a photo of a drawing.

import { encode, Refusal, send } from "../core/api.js";
import { Signal } from "../core/signal.js";
import { blank, change, drawing } from "./drawing.js";

export const isFindingStrokes = new Signal(false);

/** @param {Blob} file */
export function decode(file) {
  return createImageBitmap(file).catch(() => {
    const name = file instanceof File ? `“${file.name}”` : "This";
    throw new Refusal({ message: `${name} cannot be read as a picture. Use a PNG, JPEG or WebP.` });
  });
}

/**
 * A surface that is not shown.
 * @param {number} width
 * @param {number} height
 */
export function scratch(width, height) {
  const context = new OffscreenCanvas(width, height).getContext("2d");
  return /** @type {OffscreenCanvasRenderingContext2D} */ (context);
}

/**
 * Whether the middle of a picture is mostly paper: light, and of little colour.
 * @param {ImageBitmap} picture
 */
function looksLikePaper(picture) {
  const side = 48;
  const sample = scratch(side, side);
  sample.drawImage(picture, -side / 4, -side / 4, side * 1.5, side * 1.5);
  const { data } = sample.getImageData(0, 0, side, side);
  let paper = 0;
  for (let at = 0; at < data.length; at += 4) {
    const colour = data.subarray(at, at + 3);
    const [low, high] = [Math.min(...colour), Math.max(...colour)];
    if (high > 110 && high - low < 0.25 * high) paper += 1;
  }
  return paper > 0.8 * side * side;
}

/**
 * Replaces all that is on the canvas. Says whether the picture looks like a drawing on paper.
 * @param {Blob} photo
 */
export async function place(photo) {
  const picture = await decode(photo);
  change({ ...blank(picture.width, picture.height), photo });
  const isPaper = looksLikePaper(picture);
  picture.close();
  return isPaper;
}

/** Shows the photo's strokes in its place, as black ink that the eraser can take away. */
export async function findStrokes() {
  const { photo, width, height } = drawing.value;
  if (!photo) return;
  isFindingStrokes.value = true;
  try {
    const reply = await send("POST", "/api/strokes", { picture: await encode(photo) });
    const ink = scratch(width, height);
    ink.drawImage(await decode(await reply.blob()), 0, 0, width, height);
    const pixels = ink.getImageData(0, 0, width, height);
    const { data } = pixels;
    for (let at = 0; at < data.length; at += 4) {
      data[at + 3] = data[at];
      data[at] = data[at + 1] = data[at + 2] = 0;
    }
    ink.putImageData(pixels, 0, 0);
    const strokes = await ink.canvas.convertToBlob();
    if (drawing.value.photo === photo) change({ strokes });
  } finally {
    isFindingStrokes.value = false;
  }
}
