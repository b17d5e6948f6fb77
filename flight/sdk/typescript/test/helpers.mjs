import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, readFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

import { Recorder } from "reckon-flight";

export const hash = "0x" + "ab".repeat(32);
export const otherHash = "0x" + "cd".repeat(32);

export const scratch = () => mkdtempSync(join(tmpdir(), "sdk-"));

/** Options for a new log, with a state folder and a key of its own. */
export function settings(more) {
  const home = scratch();
  return { dir: join(home, "log"), key: randomBytes(32).toString("hex"), env: { RECKON_HOME: home }, onWarning() {}, ...more };
}

export function stepsIn(dir) {
  return readFileSync(join(dir, "steps.jsonl"), "utf8").split("\n").filter(Boolean).map((line) => JSON.parse(line));
}

export function reckon(options, args, input) {
  const env = { ...process.env, ...options.env, RECKON_FLIGHT_KEY: options.key, RECKON_FLIGHT_DIR: options.dir };
  return spawnSync(process.env.RECKON_BIN, args, { env, input, encoding: "utf8" });
}

export async function open(t, more) {
  const warnings = [];
  const options = settings({ onWarning: (message) => warnings.push(message), ...more });
  const recorder = await Recorder.open(options);
  t.after(() => recorder.close().catch(() => "the test broke it on purpose"));
  const steps = () => stepsIn(options.dir);
  return {
    recorder,
    options,
    warnings,
    steps,
    outline: () => steps().map((step) => `${step.kind} ${step.status}`),
    async kill() {
      process.kill(recorder.pid, "SIGKILL");
      await until(() => warnings.some((message) => message.includes("has stopped")));
    },
  };
}

export async function until(holds) {
  for (const began = Date.now(); !(await holds()); await sleep(20)) assert.ok(Date.now() - began < 20_000, `never: ${holds}`);
}

export async function collect(stream) {
  const all = [];
  for await (const item of stream) all.push(item);
  return all;
}

export async function startHub(t) {
  const child = spawn(process.env.RECKON_BIN, ["hub", "--listen", "127.0.0.1:0"], { env: { RECKON_HOME: scratch() }, stdio: ["ignore", "pipe", "ignore"] });
  const ended = once(child, "exit");
  const stop = () => (child.kill("SIGKILL"), ended);
  t.after(stop);
  for await (const line of createInterface(child.stdout)) {
    const url = /http:\/\/[\d.:]+/.exec(line)?.[0];
    if (url) return { url, stop, get: (path) => fetch(`${url}/v1/flight/${path}`) };
  }
  assert.fail("the hub printed no URL");
}
