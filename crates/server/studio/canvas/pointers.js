// A mouse, a pen or fingers on the desk.

import { byId } from "../core/dom.js";
import { Signal, watch } from "../core/signal.js";
import { remembered } from "../core/storage.js";
import { change, drawing } from "./drawing.js";
import { extend, repaint } from "./layers.js";
import { onDesk, onDrawing, pan, viewport, zoom } from "./viewport.js";

const MIDDLE_BUTTON = 4;
const PEN_ERASER = 32;
/** A hand comes down a little before its pen does, and lifts after it. */
const PALM_MILLISECONDS = 600;

/** The sizes are thousandths of the drawing's longer side, so they suit a picture of any size. */
export const brush = remembered("brush", {
  layer: /** @type {Layer} */ ("sketch"),
  tool: "brush",
  colour: "#1c1b1a",
  sizes: { sketch: 8, mask: 80, eraser: 60 },
});

export const isSpaceHeld = new Signal(false);

const desk = byId("desk");

/** @type {{ mark: Mark, pointer: number, isFinger: boolean } | null} */
let stroke = null;
/** @type {Map<number, import("./viewport.js").Point>} The pointers that are down. */
const pressed = new Map();
let penSeenAt = -Infinity;

/**
 * Which of the sizes is in use.
 * @returns {Layer | "eraser"}
 */
export function tip() {
  return brush.value.tool === "eraser" ? "eraser" : brush.value.layer;
}

/** In the drawing's pixels. */
export function brushWidth(which = tip()) {
  const { width, height } = drawing.value;
  return Math.max((brush.value.sizes[which] * Math.max(width, height)) / 1000, 1);
}

/**
 * @param {Mark} mark
 * @param {PointerEvent} event
 */
function addPoint(mark, event) {
  const share = event.pointerType === "pen" ? 0.2 + 1.2 * event.pressure : 1;
  const width = brushWidth(mark.erases ? "eraser" : mark.layer) * share;
  extend(mark, { ...onDrawing(event), width });
}

/** @param {Mark} mark */
function touchesSheet({ points }) {
  const { width: across, height: down } = drawing.value;
  return points.some(({ x, y, width }) => Math.max(-x, -y, x - across, y - down) < width / 2);
}

function giveUpStroke() {
  stroke = null;
  repaint();
}

/** @param {PointerEvent} event */
function press(event) {
  const isFinger = event.pointerType === "touch";
  const isPenNear = event.timeStamp - penSeenAt < PALM_MILLISECONDS;
  if (event.button === 2 || (isFinger && (isPenNear || (stroke && !stroke.isFinger)))) return;
  // What one finger began was a pinch, or a resting hand.
  if (stroke) giveUpStroke();
  if (!isFinger) pressed.clear();
  // The keys are the canvas's now, and no longer the prompt's.
  if (document.activeElement instanceof HTMLElement) document.activeElement.blur();
  desk.setPointerCapture(event.pointerId);
  pressed.set(event.pointerId, onDesk(event));
  const { layer, tool, colour } = brush.value;
  const moves = tool === "move" || isSpaceHeld.value || event.buttons & MIDDLE_BUTTON;
  if (moves || pressed.size > 1) return;
  const erases = tool === "eraser" || Boolean(event.buttons & PEN_ERASER);
  stroke = { mark: { layer, erases, colour, points: [] }, pointer: event.pointerId, isFinger };
  addPoint(stroke.mark, event);
}

/** @param {PointerEvent} event */
function move(event) {
  if (event.pointerType === "pen") penSeenAt = event.timeStamp;
  const now = onDesk(event);
  byId("ring").style.translate = `${now.x}px ${now.y}px`;
  const before = pressed.get(event.pointerId);
  if (!before) return;
  pressed.set(event.pointerId, now);
  if (stroke) {
    // A pen reports more often than the screen is drawn. Only secure pages are told of it.
    const between = event.getCoalescedEvents?.() ?? [];
    for (const each of between.length ? between : [event]) addPoint(stroke.mark, each);
    return;
  }
  const other = [...pressed.values()].find((point) => point !== now);
  if (!other) return pan(now.x - before.x, now.y - before.y);
  const [was, is] = [before, now].map(({ x, y }) => Math.hypot(x - other.x, y - other.y) || 1);
  pan((now.x - before.x) / 2, (now.y - before.y) / 2);
  zoom(is / was, { x: (now.x + other.x) / 2, y: (now.y + other.y) / 2 });
}

/** @param {PointerEvent} event */
function release(event) {
  pressed.delete(event.pointerId);
  if (stroke?.pointer !== event.pointerId) return;
  const { mark } = stroke;
  if (event.type === "pointercancel" || !touchesSheet(mark)) return giveUpStroke();
  // The curve has only come halfway to the last point.
  extend(mark, mark.points[mark.points.length - 1]);
  stroke = null;
  change({ marks: [...drawing.value.marks, mark] });
}

export function startPointers() {
  desk.onpointerdown = press;
  desk.onpointermove = move;
  desk.onpointerup = desk.onpointercancel = release;
  // A pen's long press would open a menu.
  desk.oncontextmenu = (event) => event.preventDefault();
  watch([brush, isSpaceHeld, viewport, drawing], () => {
    desk.classList.toggle("moving", brush.value.tool === "move" || isSpaceHeld.value);
    desk.style.setProperty("--brush", `${brushWidth() * viewport.value.scale}px`);
  });
}
