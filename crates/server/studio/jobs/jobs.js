// The server's jobs, kept up to date by its events.

import { call, parse } from "../core/api.js";
import { Signal } from "../core/signal.js";
import { view } from "../core/views.js";

const RETRY_MILLISECONDS = 2000;

/** Oldest first. */
export const jobs = new Signal(/** @type {Job[]} */ ([]));
/** The last picture that was finished while this page was open, whoever asked for it. */
export const newest = new Signal(/** @type {Item | null} */ (null));
export const isConnected = new Signal(true);
/** Whether the large picture follows the work, or stays with one that the user has chosen. */
export const isFollowing = new Signal(true);

/** @type {Set<string>} The jobs that this page has sent, until they end. */
const awaited = new Set();
/** @type {(problem: Problem) => void} */
let failed = () => {};

/** @param {Job} job */
export const isActive = (job) => job.state === "queued" || job.state === "running";

/**
 * Sets who is told when a picture that this page asked for cannot be made.
 * @param {(problem: Problem) => void} listener
 */
export function onFailure(listener) {
  failed = listener;
}

function settle() {
  for (const job of jobs.value) {
    if (!isActive(job) && awaited.delete(job.id) && job.error) failed(job.error);
  }
}

/** @param {Job} job */
function update(job) {
  const index = jobs.value.findIndex((it) => it.id === job.id);
  const known = jobs.value[index]?.pictures?.length ?? 0;
  newest.value = job.pictures?.slice(known).at(-1) ?? newest.value;
  const all = index < 0 ? [...jobs.value, job] : jobs.value.with(index, job);
  jobs.value = all.filter((it, at) => isActive(it) || at >= all.length - 200);
}

/**
 * @param {"jobs" | "upscales" | "downloads"} route
 * @param {object} request
 */
export async function submit(route, request) {
  if (route !== "downloads") isFollowing.value = true;
  /** @type {Job} */
  const job = await call("POST", route, request);
  // Its events may have come before this reply, and are then newer.
  if (!jobs.value.some((it) => it.id === job.id)) update(job);
  if (route === "downloads") return;
  view.value = "picture";
  if (route === "jobs") awaited.add(job.id);
  settle();
}

/** @param {Job} job */
export function cancel({ id }) {
  return call("POST", `jobs/${encodeURIComponent(id)}/cancel`);
}

export function listen() {
  const events = new EventSource(new URL("/api/events", location.origin));
  events.addEventListener("jobs", ({ data }) => {
    jobs.value = parse(data).jobs;
    isConnected.value = true;
    settle();
  });
  events.addEventListener("job", ({ data }) => {
    update(parse(data));
    settle();
  });
  events.onerror = () => {
    // The browser would try again after a lost connection, but not after a refusal.
    events.close();
    isConnected.value = false;
    setTimeout(listen, RETRY_MILLISECONDS);
  };
}
