// Opens the studio in Chromium. Tests wait for what they expect, and never for a time.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { after, afterEach, before } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { chromium } from "playwright-core";

import { Server } from "./server.js";

/** Only a failure waits this long, on however busy a machine. */
const PATIENCE = 120_000;

export const PHONE = { viewport: { width: 375, height: 667 }, hasTouch: true, isMobile: true };

function findChromium() {
  const places = process.env.PATH.split(delimiter).map((folder) => join(folder, "chromium"));
  const found = process.env.CHROMIUM ?? places.find(existsSync);
  assert.ok(found, "put chromium on the PATH, or name a browser in CHROMIUM");
  return found;
}

/** Runs `check` until it does not throw, and gives its result. */
export async function eventually(check) {
  for (const end = Date.now() + PATIENCE; ; await sleep(50)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > end) throw error;
    }
  }
}

/** Waits until `read()` gives this value, or text that matches it. */
export function becomes(read, wanted) {
  const compare = wanted instanceof RegExp ? assert.match : assert.deepEqual;
  return eventually(async () => compare(await read(), wanted));
}

/**
 * Gives a file's tests one server and one browser. `prepare` fills the server's folders, and starts it.
 * A test fails if its page throws, breaks the content security policy, or calls another host.
 */
export function useStudio(prepare) {
  const server = new Server();
  const faults = [];
  let browser;
  before(async () => {
    const args = ["--disable-gpu", "--disable-quic"];
    browser = await chromium.launch({ executablePath: findChromium(), args, timeout: PATIENCE });
    await prepare(server);
  });
  afterEach(async () => {
    for (const context of browser.contexts()) await context.close();
    const { jobs } = await server.get("jobs");
    const active = jobs.filter((job) => ["queued", "running"].includes(job.state));
    for (const { id } of active.reverse()) await server.post(`jobs/${id}/cancel`, {});
    assert.deepEqual(faults.splice(0), []);
  });
  after(() => Promise.all([browser?.close(), server.remove()]));

  async function open(options = {}) {
    const context = await browser.newContext({
      viewport: { width: 1280, height: 800 },
      ...options,
    });
    context.setDefaultTimeout(PATIENCE);
    const page = await context.newPage();
    page.on("pageerror", (error) => faults.push(error.stack));
    page.on(
      "console",
      (it) => /Content.Security.Policy/i.test(it.text()) && faults.push(it.text()),
    );
    page.on("request", (it) => new URL(it.url()).origin === server.url || faults.push(it.url()));
    await page.goto(server.url);
    await ready(page);
    return page;
  }

  /** Does `act`, and gives the job that the page sends. */
  async function sent(page, act = () => button(page, "Generate").click()) {
    const isJob = (reply) => /\/api\/(jobs|upscales)$/.test(reply.url());
    const [reply] = await Promise.all([page.waitForResponse(isJob), act()]);
    assert.equal(reply.status(), 202, await reply.text());
    return { ...(await reply.json()), body: reply.request().postDataJSON() };
  }

  /** The same, once the job is done and its last picture is shown. */
  async function made(page, act) {
    const { id, body } = await sent(page, act);
    await becomes(async () => (await server.get(`jobs/${id}`)).state, /done|failed/);
    const job = await server.get(`jobs/${id}`);
    assert.equal(job.state, "done", job.error?.message);
    await becomes(() => page.locator("#picture").getAttribute("src"), job.pictures.at(-1).url);
    return { ...job, body };
  }

  return { server, open, sent, made };
}

export const ready = (page) => page.locator("#app:not([inert])").waitFor();
export const button = (page, name) => page.getByRole("button", { name, exact: true });
export const field = (page, label) => page.getByLabel(label, { exact: true });
export const radio = (page, name) => page.getByRole("radio", { name, exact: true });

export async function fill(page, values) {
  for (const [label, value] of Object.entries(values)) await field(page, label).fill(String(value));
}

/** Drops a file, as from a file manager. */
export async function drop(page, selector, bytes, name = "dropped.png") {
  const carry = ([base64, name]) => {
    const data = Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
    const transfer = new DataTransfer();
    transfer.items.add(new File([data], name, { type: "image/png" }));
    return transfer;
  };
  const dataTransfer = await page.evaluateHandle(carry, [bytes.toString("base64"), name]);
  for (const type of ["dragover", "drop"])
    await page.dispatchEvent(selector, type, { dataTransfer });
}

/** The place on the screen that lies at these shares of an element's width and height. */
export async function pointIn(page, selector, [across, down]) {
  const { x, y, width, height } = await page.locator(selector).boundingBox();
  return { x: x + across * width, y: y + down * height };
}

/** Drags the mouse between two places, given as for `pointIn`. */
export async function drag(page, from, to, selector = "#sheet") {
  const [start, end] = [await pointIn(page, selector, from), await pointIn(page, selector, to)];
  await page.mouse.move(start.x, start.y);
  await page.mouse.down();
  await page.mouse.move(end.x, end.y, { steps: 4 });
  await page.mouse.up();
}

/** How many pixels are painted in the column at this share of a layer's width. */
export function thickness(page, layer, across = 0.5) {
  return page.locator(`#${layer}-layer`).evaluate((canvas, across) => {
    const { data } = canvas
      .getContext("2d")
      .getImageData(canvas.width * across, 0, 1, canvas.height);
    return data.filter((level, at) => at % 4 === 3 && level > 127).length;
  }, across);
}
