import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import axe from "axe-core";

import { becomes, button, drag, field, fill, PHONE, ready, useStudio } from "./browser.js";
import { colourful, png } from "./pictures.js";

const { open, made } = useStudio((server) => {
  server.addModel("tiny-sd1", { extras: true });
  writeFileSync(
    join(server.output, "old.png"),
    png(8, 8, colourful, "a hare\nSteps: 4, Seed: 1, Size: 64x64"),
  );
  return server.start();
});

const focused = (page) => page.evaluate(() => document.activeElement.id);

/** What axe finds against WCAG's levels A and AA, such as missing labels and weak contrast. */
async function violations(page) {
  if (!(await page.evaluate(() => "axe" in window))) await page.evaluate(axe.source);
  const options = { runOnly: ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa"], preload: false };
  const found = await page.evaluate((options) => window.axe.run(options), options);
  return found.violations.flatMap(({ id, nodes }) => nodes.map((it) => `${id}: ${it.target}`));
}

test("a picture can be made and looked at with keys alone", async () => {
  const page = await open();
  await page.keyboard.press("p");
  await page.keyboard.type("3 foxes / 2 hares");
  for (let presses = 0; (await focused(page)) !== "setting-steps"; presses++) {
    assert.ok(presses < 10, "Tab does not reach the steps");
    await page.keyboard.press("Tab");
  }
  await page.keyboard.type("1");
  const { body } = await made(page, () => page.keyboard.press("Control+Enter"));
  assert.deepEqual([body.prompt, body.steps], ["3 foxes / 2 hares", 1]);

  await page.keyboard.press("Escape");
  await page.getByRole("option", { name: "3 foxes" }).waitFor();
  await page.keyboard.press("ArrowRight");
  await becomes(() => page.locator("#caption").textContent(), "a hare");
  for (const key of ["2", "m", "?"]) await page.keyboard.press(key);
  assert.ok(await page.locator("[name=layer][value=mask]").isChecked());
  await page.getByRole("dialog", { name: "Keyboard shortcuts" }).waitFor();
  for (const key of ["Escape", "/"]) await page.keyboard.press(key);
  assert.equal(await focused(page), "search");
});

test("controls have labels and text has contrast, in light and in dark", async () => {
  const page = await open({ colorScheme: "dark" });
  const isDark = () =>
    page
      .locator("body")
      .evaluate((it) => getComputedStyle(it).backgroundColor.match(/\d+/)[0] < 128);
  await button(page, "Canvas").click();
  await drag(page, [0.2, 0.5], [0.8, 0.5]);
  await page.getByText("More settings").click();
  await page.locator("summary", { hasText: "Exploring" }).click();
  assert.deepEqual([await isDark(), await violations(page)], [true, []]);

  await button(page, "Light or dark").click();
  await page.reload();
  await ready(page);
  await button(page, "Picture").click();
  await button(page, "Details").click();
  await fill(page, { Seed: "x" });
  await button(page, "Generate").click();
  assert.deepEqual([await isDark(), await violations(page)], [false, []]);
});

test("all of it fits a phone", async () => {
  const page = await open(PHONE);
  await field(page, "Prompt").tap();
  await fill(page, { Prompt: "a fox ".repeat(30), Steps: 1 });
  await made(page, () => button(page, "Generate").tap());
  assert.ok(await page.locator("#picture").isVisible());
  const stickOut = (all) =>
    all.flatMap((it) => {
      const { left, right, width } = it.getBoundingClientRect();
      return width && (left < 0 || right > 375) ? it.outerHTML : [];
    });
  for (const view of ["Create", "Picture", "Canvas", "Gallery"]) {
    await button(page, view).tap();
    assert.deepEqual(
      await page.locator("button, input, select, textarea, a, img").evaluateAll(stickOut),
      [],
    );
  }
  await page.getByRole("option", { name: "a hare" }).tap();
  await page.locator("#caption").getByText("a hare").waitFor();
});
