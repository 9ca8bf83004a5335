// The page's one way to share state: a value that tells its watchers when it is replaced.

/** @template T */
export class Signal {
  #value;
  /** @type {Set<() => void>} */
  watchers = new Set();

  /** @param {T} value */
  constructor(value) {
    this.#value = value;
  }

  get value() {
    return this.#value;
  }

  set value(value) {
    if (value === this.#value) return;
    this.#value = value;
    for (const watcher of this.watchers) watcher();
  }
}

/**
 * Calls `watcher` now, and after each change of one of the signals.
 * @param {Signal<any>[]} signals
 * @param {() => void} watcher
 */
export function watch(signals, watcher) {
  for (const signal of signals) signal.watchers.add(watcher);
  watcher();
}
