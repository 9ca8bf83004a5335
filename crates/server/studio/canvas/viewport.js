// Where the drawing lies on the desk, and how large it is shown.

import { byId, clamp } from "../core/dom.js";
import { Signal, watch } from "../core/signal.js";
import { drawing } from "./drawing.js";

/** @typedef {{ x: number, y: number }} Point */

const desk = byId("desk");

/** The place of the drawing's top left corner, and the screen's pixels for one of its own. */
export const viewport = new Signal({ x: 0, y: 0, scale: 1 });

/** Until the user zooms or moves, the drawing follows the window's size. */
let isFitted = true;

export function fit() {
  const { width, height, margins } = drawing.value;
  const [left, top, right, bottom] = margins;
  const [across, down] = [left + width + right, top + height + bottom];
  // The handles need room, and so does a drag outwards.
  const room = Math.min(desk.clientWidth / 10, 60);
  const scale = Math.min(
    (desk.clientWidth - 2 * room) / across,
    (desk.clientHeight - 2 * room) / down,
  );
  if (!(scale > 0)) return;
  const x = (desk.clientWidth - across * scale) / 2 + left * scale;
  const y = (desk.clientHeight - down * scale) / 2 + top * scale;
  viewport.value = { x, y, scale };
  isFitted = true;
}

/**
 * @param {number} across
 * @param {number} down
 */
export function pan(across, down) {
  const { x, y, scale } = viewport.value;
  viewport.value = { x: x + across, y: y + down, scale };
  isFitted = false;
}

/**
 * @param {number} factor
 * @param {Point} [fixed] The point of the desk that stays in its place.
 */
export function zoom(factor, fixed = { x: desk.clientWidth / 2, y: desk.clientHeight / 2 }) {
  const { x, y, scale: before } = viewport.value;
  const scale = clamp(before * factor, 0.02, 64);
  const grown = scale / before;
  viewport.value = {
    x: fixed.x + (x - fixed.x) * grown,
    y: fixed.y + (y - fixed.y) * grown,
    scale,
  };
  isFitted = false;
}

/** @param {MouseEvent} event */
export function onDesk({ clientX, clientY }) {
  const { left, top } = desk.getBoundingClientRect();
  return { x: clientX - left, y: clientY - top };
}

/** @param {MouseEvent} event */
export function onDrawing(event) {
  const { x, y, scale } = viewport.value;
  const point = onDesk(event);
  return { x: (point.x - x) / scale, y: (point.y - y) / scale };
}

/**
 * @param {string} id
 * @param {number[]} box Left, top, width and height, in the drawing's pixels.
 */
function lay(id, [left, top, width, height]) {
  const { x, y, scale } = viewport.value;
  Object.assign(byId(id).style, {
    left: `${x + left * scale}px`,
    top: `${y + top * scale}px`,
    width: `${width * scale}px`,
    height: `${height * scale}px`,
  });
}

export function startViewport() {
  let size = "";
  watch([drawing], () => {
    if (size !== (size = `${drawing.value.width} ${drawing.value.height}`)) fit();
  });
  watch([drawing, viewport], () => {
    const { width, height, margins } = drawing.value;
    const [left, top, right, bottom] = margins;
    const [across, down] = [left + width + right, top + height + bottom];
    lay("sheet", [0, 0, width, height]);
    lay("extent", [-left, -top, across, down]);
    byId("sheet").classList.toggle("pixels", viewport.value.scale >= 3);
    byId("canvas-size").textContent = `${across} × ${down}`;
    byId("zoom").textContent = `${Math.round(viewport.value.scale * 100)}%`;
  });
  // The queue comes and goes below the desk, and must not move the paper under a pen.
  let deskWidth = 0;
  const onResize = () => deskWidth !== (deskWidth = desk.clientWidth) && isFitted && fit();
  new ResizeObserver(onResize).observe(desk);
  addEventListener("resize", () => isFitted && fit());
  byId("zoom-in").onclick = () => zoom(1.25);
  byId("zoom-out").onclick = () => zoom(0.8);
  byId("fit").onclick = fit;
  const onWheel = (/** @type {WheelEvent} */ event) => {
    event.preventDefault();
    // A pinch on a trackpad comes as a slow wheel with Ctrl held.
    const turn = clamp(event.deltaY * (event.ctrlKey ? 5 : 1), -100, 100);
    zoom(Math.exp(-turn / 500), onDesk(event));
  };
  desk.addEventListener("wheel", onWheel, { passive: false });
}
