// What is on the canvas, and its history.

import { Signal } from "../core/signal.js";

const MOST_UNDONE = 200;

/**
 * @param {number} width
 * @param {number} height
 * @returns {Drawing}
 */
export function blank(width, height) {
  return { width, height, photo: null, strokes: null, marks: [], margins: [0, 0, 0, 0] };
}

export const drawing = new Signal(blank(512, 512));

/** @type {Drawing[]} */
export const past = [];
/** @type {Drawing[]} */
export const future = [];

export function isBlank() {
  return !drawing.value.photo && !drawing.value.marks.length;
}

/**
 * Makes a change that can be undone.
 * @param {Partial<Drawing>} changes
 * @param {Drawing} [before] What undo goes back to, after a drag that has shown its steps.
 */
export function change(changes, before = drawing.value) {
  if (past.push(before) > MOST_UNDONE) past.shift();
  future.length = 0;
  drawing.value = { ...drawing.value, ...changes };
}

/**
 * @param {Drawing[]} from
 * @param {Drawing[]} to
 */
function travel(from, to) {
  const next = from.pop();
  if (!next) return;
  to.push(drawing.value);
  drawing.value = next;
}

export const undo = () => travel(past, future);
export const redo = () => travel(future, past);
