// Runs `inkwash serve` on synthetic models, in folders of its own.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, renameSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";

const built = (name) => join(import.meta.dirname, "../../target/debug", name);
const INKWASH = process.env.INKWASH_PROGRAM ?? built("inkwash");
const SYNTHETIC = process.env.INKWASH_SYNTHETIC ?? built("inkwash-synthetic");

export class Server {
  root = mkdtempSync(join(tmpdir(), "inkwash-studio-"));
  models = join(this.root, "models");
  output = join(this.root, "output");
  /** Nothing comes from the user's own configuration or cache, or from the network. */
  environment = {
    PATH: process.env.PATH,
    HOME: this.root,
    HF_HOME: join(this.root, "hub"),
    HF_HUB_OFFLINE: "1",
    INKWASH_CONFIG: "",
  };

  constructor() {
    for (const folder of [this.models, this.output]) mkdirSync(folder);
  }

  /** Writes a synthetic model, and with `extras` its LoRAs and its ControlNet. */
  addModel(name, { extras = false, into = this.models } = {}) {
    const folders = [name, ...(extras ? ["extras"] : [])].map((it) => join(into, it));
    execFileSync(SYNTHETIC, [name, ...folders]);
    return folders[0];
  }

  /** Adds the upscaler `compact-x4`. */
  addUpscaler() {
    const all = this.addModel("tiny-upscalers", { into: this.root });
    renameSync(join(all, "compact-x4.safetensors"), join(this.models, "compact-x4.safetensors"));
  }

  /** After a stop it starts at the same address, so that an open page finds it again. */
  async start(...flags) {
    const port = this.url ? new URL(this.url).port : "0";
    const folders = ["--output", this.output, "--model-dir", this.models];
    const all = [
      "serve",
      "--port",
      port,
      "--device",
      "cpu",
      "--threads",
      "1",
      ...folders,
      ...flags,
    ];
    this.child = spawn(INKWASH, all, { env: this.environment, cwd: this.root });
    let said = "";
    this.child.stderr.on("data", (text) => (said += text));
    this.ended = once(this.child, "close");
    for await (const line of createInterface(this.child.stdout)) return (this.url = line);
    await this.ended;
    throw new Error(`the server did not start: ${said}`);
  }

  async stop() {
    this.child?.kill();
    await this.ended;
  }

  async remove() {
    await this.stop();
    rmSync(this.root, { recursive: true });
  }

  /** Runs a line of the shell in which `inkwash` is the program under test. */
  shell(line, cwd) {
    const script = `inkwash() { "$0" "$@"; }; ${line}`;
    return execFileSync("sh", ["-c", script, INKWASH], {
      env: this.environment,
      cwd,
      stdio: "pipe",
    });
  }

  async get(path) {
    return (await fetch(`${this.url}/api/${path}`)).json();
  }

  async post(path, body) {
    const headers = { "Content-Type": "application/json" };
    const options = { method: "POST", headers, body: JSON.stringify(body) };
    return (await fetch(`${this.url}/api/${path}`, options)).json();
  }

  async bytes({ url }) {
    return Buffer.from(await (await fetch(new URL(url, this.url))).arrayBuffer());
  }
}
