// The gallery's pictures by their places in the list, fetched a page at a time.

import { call } from "../core/api.js";
import { Signal } from "../core/signal.js";
import { isFollowing } from "../jobs/jobs.js";

const PAGE = 120;

/** `items` has holes where nothing has been fetched. */
export const listing = new Signal({ search: "", total: -1, items: /** @type {Item[]} */ ([]) });

/** The picture that is shown large. */
export const selected = new Signal(/** @type {Item | null} */ (null));

/** @type {Map<number, Promise<void>>} The pages that have been asked for since the last refresh. */
let pages = new Map();
/** @type {Item[]} */
let fetched = [];
let search = "";

/**
 * Fetches the pages that hold these places.
 * @param {number} first
 * @param {number} last
 */
export async function need(first, last = first) {
  const [from, to] = [first, last].map((place) => Math.floor(Math.max(place, 0) / PAGE));
  const [asked, items, words] = [pages, fetched, search];
  const load = async (/** @type {number} */ page) => {
    const query = new URLSearchParams({ search, offset: `${page * PAGE}`, limit: `${PAGE}` });
    /** @type {{ total: number, pictures: Item[] }} */
    const { total, pictures } = await call("GET", `gallery?${query}`);
    pictures.forEach((item, index) => (items[page * PAGE + index] = item));
    // A slow answer to an older search must not replace a newer one.
    if (asked === pages) listing.value = { search: words, total, items };
  };
  for (let page = from; page <= to; page++) if (!asked.has(page)) asked.set(page, load(page));
  await Promise.all([...asked].flatMap(([page, done]) => (page >= from && page <= to ? done : [])));
}

/** Reads the list again. The old one stays on the screen until the new one comes. */
export function refresh(words = search) {
  const place = words === search ? selectedPlace() : 0;
  [pages, fetched, search] = [new Map(), [], words];
  return need(place - 1, place + 1);
}

/** -1 if it is not in the list. */
export function selectedPlace() {
  return listing.value.items.findIndex((item) => item && item.name === selected.value?.name);
}

/**
 * Chooses the picture at this place, or the nearest that there is.
 * @param {number} wanted
 */
export async function selectAt(wanted) {
  const place = Math.max(Math.min(wanted, listing.value.total - 1), 0);
  await need(place);
  isFollowing.value = false;
  selected.value = listing.value.items[place] ?? null;
}
