// Signals that outlive a reload.

import { Signal } from "./signal.js";
import { report } from "./toast.js";

let hasWarned = false;

function warn() {
  if (!hasWarned) report("This browser refuses to store the draft, so a reload will lose it.");
  hasWarned = true;
}

/**
 * For small values, which are written at once.
 * @template T
 * @param {string} key
 * @param {T} initial
 * @returns {Signal<T>}
 */
export function remembered(key, initial) {
  const signal = new Signal(initial);
  try {
    signal.value = JSON.parse(localStorage.getItem(`inkwash.${key}`) ?? "null") ?? initial;
  } catch {
    warn();
  }
  signal.watchers.add(() => {
    try {
      localStorage.setItem(`inkwash.${key}`, JSON.stringify(signal.value));
    } catch {
      warn();
    }
  });
  return signal;
}

/**
 * @template T
 * @param {IDBRequest<T>} request
 * @returns {Promise<T>}
 */
function settled(request) {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}

function openDatabase() {
  const opening = indexedDB.open("inkwash");
  opening.onupgradeneeded = () => opening.result.createObjectStore("draft");
  return settled(opening);
}

/**
 * For values that hold pictures. Fills the signal, and stores its later values.
 * @param {string} key
 * @param {Signal<any>} signal
 */
export async function keepInDatabase(key, signal) {
  try {
    const database = await openDatabase();
    const stored = await settled(database.transaction("draft").objectStore("draft").get(key));
    signal.value = stored ?? signal.value;
    signal.watchers.add(() => {
      const transaction = database.transaction("draft", "readwrite");
      transaction.onabort = warn;
      transaction.objectStore("draft").put(signal.value, key);
      transaction.commit();
    });
  } catch {
    warn();
  }
}
