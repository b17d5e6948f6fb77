// Drives Chromium for the verifier page's tests, as a visitor would: a JSON array a line, [action, ...arguments],
// each answered by {result} or {error}. The browser is $CHROMIUM, or chromium on the PATH.
/* global document, DataTransfer, DragEvent, innerHeight, innerWidth */
import { existsSync, readFileSync } from "node:fs";
import { basename, delimiter, join } from "node:path";
import { createInterface } from "node:readline";
import { chromium } from "playwright-core";

const executablePath = process.env.CHROMIUM ?? process.env.PATH.split(delimiter).map((dir) => join(dir, "chromium")).find(existsSync);
if (!executablePath) throw new Error("there is no chromium on the PATH: install it, or set CHROMIUM");

// One name stands for a remote endpoint and no other resolves, so nothing can leave the machine.
const hosts = "MAP endpoint.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1";
const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic", "--no-proxy-server", `--host-resolver-rules=${hosts}`] });
const context = await browser.newContext({ permissions: ["clipboard-read", "clipboard-write"], ignoreHTTPSErrors: true });
context.setDefaultTimeout(60_000);
const page = await context.newPage();

const requests = [];
const faults = [];
context.on("request", (request) => request.url().startsWith("blob:") || requests.push(request.url()));
page.on("pageerror", (error) => faults.push(error.message));
page.on("console", (message) => /Content.Security.Policy|Trusted/i.test(message.text()) && faults.push(message.text()));

const actions = {
  open: async (url) => void (await page.goto(url)),
  fill: (label, value) => page.getByRole("textbox", { name: label }).fill(value),
  click: (words) => page.locator("button, summary").filter({ hasText: words }).first().click(),
  press: (key) => page.keyboard.press(key),

  async choose(path) {
    const [chooser] = await Promise.all([page.waitForEvent("filechooser"), page.getByRole("button", { name: "Choose a file" }).press("Enter")]);
    await chooser.setFiles(path);
  },

  drop: (...paths) => page.evaluate((files) => {
    const dataTransfer = new DataTransfer();
    for (const [name, base64] of files) dataTransfer.items.add(new File([Uint8Array.from(atob(base64), (c) => c.charCodeAt(0))], name));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
  }, paths.map((path) => [basename(path), readFileSync(path, "base64")])),

  async paste(path) {
    await page.evaluate((text) => navigator.clipboard.writeText(text), readFileSync(path, "utf8"));
    await page.getByRole("button", { name: "Choose a file" }).focus();
    await page.keyboard.press("ControlOrMeta+V");
  },

  async save() {
    const [download] = await Promise.all([page.waitForEvent("download"), page.getByRole("link", { name: "Save the result" }).click()]);
    return readFileSync(await download.path(), "utf8");
  },

  async look(width, colorScheme) {
    await page.setViewportSize({ width, height: 800 });
    await page.emulateMedia({ colorScheme });
  },

  screenshot: async (path) => void (await page.screenshot({ path, fullPage: true })),

  // What is on the screen once the page is no longer busy.
  async read() {
    await page.locator('main:not([aria-busy="true"])').waitFor();
    return page.evaluate(() => {
      const shown = (selector) => [...document.querySelectorAll(selector)].filter((node) => node.checkVisibility());
      const words = (selector) => shown(selector).map((node) => node.innerText).join(" ");
      return {
        headline: words("#headline"), state: shown("#verdict")[0]?.dataset.state, text: words("main"),
        outcomes: words(".check > .mark"), problems: words(".problem"), codes: words(".code"),
        announced: document.querySelector('[role="status"]').textContent,
        typed: shown("#ask input").map((input) => input.value),
        markup: shown("#content dd *:not(span, pre, p)").length,
        headlineInView: shown("#headline").map((node) => node.getBoundingClientRect()).some((box) => box.top >= 0 && box.bottom <= innerHeight),
        overflows: document.documentElement.scrollWidth > innerWidth,
      };
    });
  },

  // These two give what has happened since they were last asked.
  requests: () => requests.splice(0),
  faults: () => faults.splice(0),
};

for await (const line of createInterface({ input: process.stdin })) {
  const [action, ...args] = JSON.parse(line);
  try {
    console.log(JSON.stringify({ result: await actions[action](...args) }));
  } catch (error) {
    console.log(JSON.stringify({ error: error.message }));
  }
}
await browser.close();
