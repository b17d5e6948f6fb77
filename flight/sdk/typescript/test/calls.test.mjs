import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import test from "node:test";
import { inspect } from "node:util";

import { UnrecordedError, beginTool } from "reckon-flight";

import { hash, open, otherHash } from "./helpers.mjs";

async function run(log, result, options) {
  await (await beginTool(log.recorder, "tool", { n: 1 }, options)).end(result);
  return log.steps().at(-1);
}

test("a hash goes in the clear only where it is labelled as the transaction's", async (t) => {
  const log = await open(t);
  const cases = readFileSync(new URL("../../tx-hashes.json", import.meta.url), "utf8").replaceAll("HASH", hash).replaceAll("OTHER", otherHash);
  for (const { tool = "tool", args, result, found } of JSON.parse(cases)) {
    await (await beginTool(log.recorder, tool, args)).end(result);
    assert.equal(log.steps().at(-1).txHash, found ? hash : undefined, JSON.stringify([tool, result]));
  }
});

test("describe has the last word, and its mistakes lose no step", async (t) => {
  const log = await open(t);
  const result = { txHash: hash };
  assert.equal((await run(log, result, { describe: () => ({ txHash: null }) })).kind, "tool");
  const step = await run(log, otherHash, { describe: async ({ result }) => ({ txHash: result, status: "pending", chainId: 10 }) });
  assert.deepEqual([step.txHash, step.status, step.chainId], [otherHash, "pending", 10]);
  for (const describe of [() => assert.fail("bug"), () => ({ txHash: "0x12" }), () => ({ status: "ok" }), () => ({ chainId: -1 })]) {
    log.warnings.length = 0;
    assert.equal((await run(log, result, { describe })).txHash, hash);
    assert.match(log.warnings.join(), /describe failed for tool/);
  }
});

test("a result too large for a step is recorded as a digest", async (t) => {
  const log = await open(t);
  const result = { txHash: hash, page: "x".repeat(17 << 20) };
  const step = await run(log, result);
  assert.deepEqual([step.txHash, step.args, step.result.sha256], [hash, { n: 1 }, createHash("sha256").update(JSON.stringify(result)).digest("hex")]);
  assert.match(log.warnings.join(), /a digest stands for its result/);
});

test("an outcome that cannot be recorded is thrown at the next use, and says that the tool ran", async (t) => {
  const log = await open(t);
  const call = await beginTool(log.recorder, "pay", { memo: "hidden" });
  await log.kill();
  await call.end({ txHash: hash });
  assert.match(log.warnings.at(-1), new RegExp(`pay \\(success, transaction ${hash}\\) already ran`));
  const error = await log.recorder.close().catch((error) => error);
  assert.ok(error instanceof UnrecordedError);
  assert.doesNotMatch(inspect(error, { depth: 9 }), /hidden/);
  const next = await open(t, log.options);
  await next.recorder.record(error.steps[0]);
  assert.deepEqual(next.outline(), ["tool pending", "transaction success"]);
});
