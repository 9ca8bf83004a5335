// What the server has: its settings and its models.

import { call } from "./api.js";
import { Signal } from "./signal.js";

/** @type {Server} */
export const server = { version: "", device: "", output: "", model_dirs: [], defaults: {} };

/** @type {Map<string, Setting>} */
export const settings = new Map();

export const models = new Signal(
  /** @type {Models} */ ({ default: null, models: [], suggested: [] }),
);

export async function loadCatalogue() {
  const [about, table] = await Promise.all([
    call("GET", "server"),
    call("GET", "settings"),
    loadModels(),
  ]);
  Object.assign(server, about);
  for (const setting of table.settings) settings.set(setting.name, setting);
}

export async function loadModels() {
  const found = await call("GET", "models");
  // Menus that are built again would close.
  if (JSON.stringify(found) !== JSON.stringify(models.value)) models.value = found;
}

/**
 * The files of one kind, such as `lora`.
 * @param {string} kind
 */
export function installed(kind) {
  return models.value.models.filter((model) => model.setting === kind);
}
