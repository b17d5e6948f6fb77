import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdirSync, readdirSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import test from "node:test";

import { scratch, settings } from "./helpers.mjs";

const root = dirname(import.meta.dirname);

test("the package installs elsewhere with nothing else, and brings its types", () => {
  const cwd = scratch();
  const run = (program, ...args) => {
    const { status, stdout, stderr } = spawnSync(program, args, { cwd, encoding: "utf8", env: { ...process.env, npm_config_offline: "true", npm_config_update_notifier: "false" } });
    assert.equal(status, 0, stdout + stderr);
    return stdout.trim();
  };
  writeFileSync(join(cwd, "package.json"), '{"type":"module"}');
  run("npm", "install", "--ignore-scripts", "--no-audit", "--no-fund", "./" + run("npm", "pack", "--ignore-scripts", root));
  assert.deepEqual(readdirSync(join(cwd, "node_modules")).filter((name) => !name.startsWith(".")), ["reckon-flight"]);

  writeFileSync(join(cwd, "main.js"), `
    import { Recorder } from "reckon-flight";
    import "reckon-flight/ai";
    import "reckon-flight/agentkit";
    const recorder = await Recorder.open(${JSON.stringify(settings())});
    console.log((await recorder.disclose(await recorder.record({ name: "a", result: "installed" }), ["result"])).opened.result.text);
    await recorder.close();`);
  assert.equal(run(process.execPath, "main.js"), "installed");

  // The newer AI SDK here, since the package is compiled against the older.
  for (const [name, from] of [["ai", "ai-7"], ["zod"], ["@langchain/core"], ["@types/node"]]) {
    mkdirSync(dirname(join(cwd, "node_modules", name)), { recursive: true });
    symlinkSync(join(root, "node_modules", from ?? name), join(cwd, "node_modules", name));
  }
  writeFileSync(join(cwd, "typed.ts"), `
    import type { RunnableConfig } from "@langchain/core/runnables";
    import { generateText, tool, wrapLanguageModel } from "ai";
    import { MockLanguageModelV4 } from "ai/test";
    import { Recorder } from "reckon-flight";
    import { flightMiddleware, recordTools } from "reckon-flight/ai";
    import { FlightHandler } from "reckon-flight/langchain";
    import { z } from "zod";
    await using recorder = await Recorder.open();
    export const config: RunnableConfig = { callbacks: [new FlightHandler(recorder)] };
    const tools = recordTools(recorder, { pay: tool({ inputSchema: z.object({ amount: z.string() }), execute: async ({ amount }) => amount.length }) });
    const model = wrapLanguageModel({ model: new MockLanguageModelV4(), middleware: flightMiddleware(recorder) });
    export const output: number = (await generateText({ model, tools, prompt: "" })).staticToolResults[0].output;
    // @ts-expect-error a number would round
    await recorder.record({ name: "a", claim: { kind: "native.transfer", to: "0x", value: 1 } });`);
  run(process.execPath, join(root, "node_modules/typescript/bin/tsc"), "--noEmit", "--strict", "--skipLibCheck", "--module", "nodenext", "--target", "es2022", "typed.ts");
});
