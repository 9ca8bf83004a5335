import assert from "node:assert/strict";
import { test } from "node:test";

import { becomes, button, drag, drop, field, fill, PHONE, pointIn } from "./browser.js";
import { radio, thickness, useStudio } from "./browser.js";
import { colourful, photoOfSketch, png, sample } from "./pictures.js";

const { server, open, made } = useStudio((server) => {
  server.addModel("tiny-sd1", { extras: true });
  return server.start();
});

const [WHITE, BLACK] = [255, 0].map((level) => [level, level, level, 255]);

async function openCanvas(options) {
  const page = await open(options);
  await fill(page, { Prompt: "a fox", Steps: 2 });
  await button(page, "Canvas").click();
  await becomes(() => page.locator("#sheet").isVisible(), true);
  return page;
}

async function openPhoto(bytes, size) {
  const page = await openCanvas();
  await drop(page, "#desk", bytes);
  await becomes(() => page.locator("#canvas-size").textContent(), size);
  return page;
}

const zoomOf = async (page) => parseInt(await page.locator("#zoom").textContent());

test("the brush has a size, and there are an eraser, undo, redo and zoom", async () => {
  const page = await openCanvas();
  await drag(page, [0.1, 0.5], [0.9, 0.5]);
  const thin = await thickness(page, "sketch");
  assert.ok(thin >= 3 && thin <= 5, `${thin}`);
  await field(page, "Brush size").fill("6");
  await drag(page, [0.1, 0.5], [0.9, 0.5]);
  const thick = await thickness(page, "sketch");
  assert.ok(Math.abs(thick - 33) <= 1, `${thick}`);

  await radio(page, "Eraser").check();
  await drag(page, [0.5, 0.2], [0.5, 0.8]);
  assert.deepEqual(
    [await thickness(page, "sketch"), await thickness(page, "sketch", 0.3)],
    [0, thick],
  );
  await button(page, "Undo").click();
  await becomes(() => thickness(page, "sketch"), thick);
  await page.keyboard.press("Control+z");
  await becomes(() => thickness(page, "sketch"), thin);
  await button(page, "Redo").click();
  await becomes(() => thickness(page, "sketch"), thick);
  await button(page, "Clear the canvas").click();
  await becomes(() => thickness(page, "sketch"), 0);

  // A stroke lands under the pointer at any zoom.
  const fitted = await zoomOf(page);
  await button(page, "Zoom in").click();
  await page.locator("#desk").hover();
  await page.mouse.wheel(0, -100);
  await becomes(async () => (await zoomOf(page)) > 1.4 * fitted, true);
  await radio(page, "Brush").check();
  await drag(page, [0.6, 0.5], [0.7, 0.5]);
  const columns = await Promise.all([0.5, 0.65, 0.8].map((at) => thickness(page, "sketch", at)));
  assert.deepEqual(columns.map(Boolean), [false, true, false]);
  await button(page, "Fit").click();
  assert.equal(await zoomOf(page), fitted);
});

test("a pen's pressure sets the width, and a resting hand draws nothing", async () => {
  const page = await openCanvas({ hasTouch: true });
  await field(page, "Brush size").fill("6");
  const device = await page.context().newCDPSession(page);
  const pen = async (type, across, force) => {
    const state = { pointerType: "pen", button: "left", buttons: force ? 1 : 0, clickCount: 1 };
    const place = await pointIn(page, "#sheet", [across, 0.5]);
    await device.send("Input.dispatchMouseEvent", { type, force, ...state, ...place });
  };
  await pen("mousePressed", 0.1, 0.1);
  for (const across of [0.2, 0.3]) await pen("mouseMoved", across, 0.1);
  const touchPoints = [await pointIn(page, "#sheet", [0.95, 0.9])];
  await device.send("Input.dispatchTouchEvent", { type: "touchStart", touchPoints });
  await device.send("Input.dispatchTouchEvent", { type: "touchEnd", touchPoints: [] });
  for (const across of [0.6, 0.7, 0.8]) await pen("mouseMoved", across, 1);
  await pen("mouseReleased", 0.8, 0);
  const [light, heavy, hand] = await Promise.all(
    [0.2, 0.7, 0.95].map((at) => thickness(page, "sketch", at)),
  );
  assert.ok(light > 0 && heavy > 3 * light, `${light} and ${heavy}`);
  assert.equal(hand, 0);

  // Chromium's remote control has no way to turn a pen round.
  const { x: clientX, y: clientY } = await pointIn(page, "#sheet", [0.2, 0.5]);
  const otherEnd = { pointerId: 1, pointerType: "pen", buttons: 32, pressure: 1, clientX, clientY };
  for (const type of ["pointerdown", "pointerup"])
    await page.dispatchEvent("#desk", type, otherEnd);
  assert.equal(await thickness(page, "sketch", 0.2), 0);
});

test("one finger draws, and two zoom without leaving a mark", async () => {
  const page = await openCanvas(PHONE);
  const device = await page.context().newCDPSession(page);
  const touch = async (type, ...shares) => {
    const places = await Promise.all(shares.map((at) => pointIn(page, "#desk", [at, 0.5])));
    const touchPoints = places.map((place, id) => ({ ...place, id }));
    await device.send("Input.dispatchTouchEvent", { type, touchPoints });
  };
  const fitted = await zoomOf(page);
  await touch("touchStart", 0.4);
  await touch("touchStart", 0.4, 0.6);
  await touch("touchMove", 0.3, 0.7);
  await touch("touchEnd");
  await becomes(async () => Math.round((await zoomOf(page)) / fitted), 2);
  assert.ok(await button(page, "Undo").isDisabled());
  await becomes(() => thickness(page, "sketch", 0.375), 0);

  await touch("touchStart", 0.3);
  for (const at of [0.5, 0.7]) await touch("touchMove", at);
  await touch("touchEnd");
  await becomes(() => button(page, "Undo").isEnabled(), true);
  assert.ok((await thickness(page, "sketch")) > 0);
});

test("a sketch is the starting picture, or the lines to follow", async () => {
  const page = await openCanvas();
  await drag(page, [0.1, 0.5], [0.9, 0.5]);
  const points = [
    [256, 256],
    [256, 100],
  ];
  await radio(page, "Starting picture").check();
  const started = await made(page);
  const colours = [[0x1c, 0x1b, 0x1a, 255], WHITE];
  assert.deepEqual(await sample(page, started.body["init-image"], points), {
    size: [512, 512],
    colours,
  });
  assert.equal(started.pictures[0].width, 128);

  await radio(page, "Lines to follow").check();
  await field(page, "Keep my strokes on top").check();
  const { body } = await made(page);
  assert.deepEqual([body.controlnet, body["control-preprocess"]], [["controlnet"], ["invert"]]);
  assert.deepEqual((await sample(page, body["control-image"][0], points)).colours, colours);
  assert.deepEqual([body.ink, body["init-image"]], [body["control-image"][0], undefined]);

  await page.getByRole("switch", { name: "Use the canvas" }).uncheck();
  assert.deepEqual((await made(page)).body, { model: "tiny-sd1", prompt: "a fox", steps: 2 });
});

test("a photo of a sketch shows its strokes before anything is generated", async () => {
  const jobs = await server.get("jobs");
  const page = await open();
  await drop(page, "main", photoOfSketch());
  await page.getByText("its strokes are shown").waitFor();
  // The ring crosses the middle column twice, and the shadow at the right is gone.
  await becomes(async () => Math.abs((await thickness(page, "sketch")) - 8) <= 4, true);
  assert.deepEqual([await thickness(page, "sketch", 0.9), await thickness(page, "photo")], [0, 0]);
  assert.deepEqual(await server.get("jobs"), jobs);
  await page.getByRole("switch", { name: "Strokes only" }).uncheck();
  await becomes(() => thickness(page, "photo"), 240);
});

test("only what is under the mask is repainted, and the result can be compared", async () => {
  const page = await openPhoto(png(96, 64, colourful), "96 × 64");
  await radio(page, "Mask").check();
  await field(page, "Brush size").fill("8");
  await drag(page, [0.2, 0.3], [0.2, 0.7]);
  const { body, pictures } = await made(page);
  const points = [
    [19, 32],
    [80, 32],
  ];
  assert.deepEqual(await sample(page, body.mask, points), {
    size: [96, 64],
    colours: [WHITE, BLACK],
  });
  const [inside, outside] = (await sample(page, pictures[0].url, points)).colours;
  assert.notDeepEqual(inside, [...colourful(19, 32), 255]);
  assert.deepEqual(outside, [...colourful(80, 32), 255]);

  await button(page, "Compare before and after").click();
  const before = await page.getByAltText("What it was made from").getAttribute("src");
  assert.deepEqual((await sample(page, before, points)).colours[0], [...colourful(19, 32), 255]);
  await field(page, "Divider between before and after").fill("25");
  const clip = await page.locator(".before").evaluate((it) => getComputedStyle(it).clipPath);
  assert.match(clip, /75%/);

  // The settings bring the picture and the mask with them, whatever is on the canvas by then.
  await button(page, "Reuse settings").click();
  await page.getByText("From the reused settings").waitFor();
  const again = await made(page);
  assert.deepEqual((await sample(page, again.pictures[0].url, points)).colours, [inside, outside]);
});

test("an edge is dragged, or moved by keys, to outpaint", async () => {
  const page = await openPhoto(png(96, 64, colourful), "96 × 64");
  await drag(page, [1.02, 0.5], [1.02 + 32 / 96, 0.5]);
  await page.getByRole("slider", { name: "Extend the top edge" }).press("ArrowUp");
  assert.equal(await page.locator("#canvas-size").textContent(), "128 × 72");
  const { body, pictures } = await made(page);
  assert.deepEqual(body.outpaint, [0, 8, 32, 0]);
  const kept = { size: [128, 72], colours: [[...colourful(20, 40), 255]] };
  assert.deepEqual(await sample(page, pictures[0].url, [[20, 48]]), kept);

  await button(page, "Canvas").click();
  for (const size of ["128 × 64", "96 × 64"]) {
    await button(page, "Undo").click();
    assert.equal(await page.locator("#canvas-size").textContent(), size);
  }
});
