import assert from "node:assert/strict";
import { test } from "node:test";

import { becomes, button, drop, field, fill, radio, useStudio } from "./browser.js";
import { colourful, png } from "./pictures.js";

const { server, open, sent, made } = useStudio((server) => {
  server.addModel("tiny-sd1", { extras: true });
  server.addModel("tiny-ddpm");
  server.addModel("klein");
  return server.start("--model", "tiny-sd1");
});

const placeholder = (page, label) => field(page, label).getAttribute("placeholder");

test("the few settings are shown, and all others are folded away", async () => {
  const page = await open();
  for (const label of ["Model", "Prompt", "Steps", "Guidance", "Seed"]) {
    assert.ok(await field(page, label).isVisible(), label);
  }
  assert.ok(await field(page, "Sampler").isHidden());
  const { settings } = await server.get("settings");
  assert.ok(settings.length > 0);
  for (const { name } of settings) {
    assert.ok(await page.locator(`[data-setting~="${name}"]`).count(), `${name} has no field`);
  }

  await fill(page, { Prompt: "a fox", Steps: 2, Guidance: "3,5", Seed: 7 });
  await radio(page, "3:2").check();
  await field(page, "LoRAs").selectOption("ink");
  await field(page, "Scale of ink").fill("0.5");
  await page.getByText("More settings").click();
  await field(page, "Sampler").selectOption("euler");
  assert.equal(await page.locator("#more > summary .badge").textContent(), "1 set");
  const { body, pictures } = await made(page);
  const lora = [{ file: "ink", scale: 0.5 }];
  const typed = { prompt: "a fox", steps: 2, guidance: 3.5, seed: 7, sampler: "euler", lora };
  assert.deepEqual(body, { model: "tiny-sd1", width: 160, height: 104, ...typed });
  assert.deepEqual([pictures[0].width, pictures[0].height], [160, 104]);
});

test("defaults and controls follow the model", async () => {
  const page = await open();
  const shown = () =>
    Promise.all(
      [field(page, "Prompt"), field(page, "Guidance"), page.locator("#references")].map((it) =>
        it.isVisible(),
      ),
    );
  assert.deepEqual(await shown(), [true, true, false]);
  assert.deepEqual(
    [await placeholder(page, "Steps"), await placeholder(page, "Guidance")],
    ["20", "7.5"],
  );
  await fill(page, { Prompt: "a fox", Steps: 33 });

  await field(page, "Model").selectOption("klein");
  assert.deepEqual(
    [await field(page, "Steps").inputValue(), await placeholder(page, "Steps")],
    ["", "4"],
  );
  assert.ok(await page.locator("#references").isVisible());

  await field(page, "Model").selectOption("tiny-ddpm");
  assert.deepEqual(await shown(), [false, false, false]);
  assert.equal(await page.locator("#size").textContent(), "16 × 16");
  assert.deepEqual((await made(page)).body, { model: "tiny-ddpm" });

  await field(page, "Model").selectOption("tiny-sd1");
  assert.equal(await field(page, "Steps").inputValue(), "33");
  assert.equal(await field(page, "Prompt").inputValue(), "a fox");
});

test("an error stands beside its field, whoever finds it", async () => {
  const page = await open();
  await fill(page, { Prompt: "a fox" });
  const refuses = async (name, label, message) => {
    await button(page, "Generate").click();
    await becomes(() => page.locator(`[data-setting=${name}] [role=alert]`).innerText(), message);
    assert.equal(await field(page, label).getAttribute("aria-invalid"), "true");
    assert.ok(await field(page, label).isVisible());
    await field(page, label).clear();
    assert.equal(await page.locator("#form [role=alert]").count(), 0);
  };
  await fill(page, { Seed: "lucky" });
  await refuses("seed", "Seed", /“lucky” is not a whole number/);
  await page.getByText("More settings").click();
  await fill(page, { Width: 500 });
  await page.getByText("More settings").click();
  await refuses("width", "Width", /496 or 504/);
  // Only the model knows this limit, so the job is queued and then fails.
  await fill(page, { Steps: 2000 });
  await refuses("steps", "Steps", /2,?000 is out of range/);
});

test("a seed keeps all of its digits", async () => {
  const page = await open();
  const seed = "18446744073709551557";
  await fill(page, { Prompt: "a fox", Steps: 1, Seed: seed });
  await made(page);
  await button(page, "Use a random seed").click();
  await button(page, "Reuse settings").click();
  await becomes(() => field(page, "Seed").inputValue(), seed);
});

test("a picture from another tool fills in its settings, and says what is missing", async () => {
  const page = await open({ permissions: ["clipboard-read", "clipboard-write"] });
  await fill(page, { Prompt: "my own words" });
  const settings =
    "a heron, ink\nNegative prompt: blurry\nSteps: 3, Sampler: DPM++ 2M Karras, CFG scale: 6, " +
    "Seed: 1234, Size: 96x64, Model: not-on-this-machine";
  await drop(page, "#form", png(96, 64, colourful, settings));
  await becomes(() => field(page, "Prompt").inputValue(), "a heron, ink");
  assert.match(await page.locator("#warnings").innerText(), /not-on-this-machine/);
  const { body } = await sent(page);
  const wanted = { "negative-prompt": "blurry", steps: 3, sampler: "dpm++2m", schedule: "karras" };
  Object.assign(wanted, { guidance: 6, seed: 1234, width: 96, height: 64, model: "tiny-sd1" });
  assert.deepEqual(body, { ...body, ...wanted });

  await page.evaluate(() =>
    navigator.clipboard.writeText("a crane\nSteps: 5, Seed: 1, Size: 64x64"),
  );
  await field(page, "Prompt").press("ControlOrMeta+v");
  await becomes(() => field(page, "Prompt").inputValue(), "a crane");
  await page.locator(".toast").last().getByRole("button", { name: "Undo" }).click();
  assert.equal(await field(page, "Prompt").inputValue(), "a heron, ink");

  await drop(page, "#desk", Buffer.from("no picture"), "notes.png");
  await page.getByText("“notes.png” cannot be read as a picture").waitFor();
});

test("an editing model gets its reference pictures, in order", async () => {
  const page = await open();
  await field(page, "Model").selectOption("klein");
  const files = [32, 48, 64].map((side) => png(side, side, colourful));
  await drop(page, "#references", files[0]);
  await button(page, "Remove reference 1").waitFor();
  const chosen = files.slice(1).map((buffer) => ({ name: "a.png", mimeType: "image/png", buffer }));
  await page.locator("#reference-file").setInputFiles(chosen);
  await button(page, "Remove reference 2").click();
  await fill(page, { Prompt: "put image 1 into image 2", Steps: 1 });
  await page.reload();
  await button(page, "Remove reference 2").waitFor();
  const { body, pictures } = await made(page);
  const urls = [files[0], files[2]].map((it) => `data:image/png;base64,${it.toString("base64")}`);
  assert.deepEqual(body["reference-image"], urls);

  await button(page, "Reference").click();
  assert.equal((await sent(page)).body["reference-image"][2], pictures[0].picture);
});
