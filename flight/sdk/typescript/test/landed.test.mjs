import assert from "node:assert/strict";
import test from "node:test";

import { RecorderError, landed } from "reckon-flight";

import { describePayment, pay, world } from "./chain.mjs";
import { hash, scratch } from "./helpers.mjs";

const options = { rpc: [world.rpc], env: { RECKON_HOME: scratch() } };

test("landed tells a payment that was made from one that nobody has seen", async () => {
  const { transactionHash } = await pay(7);
  const made = await landed({ txHash: transactionHash, agent: world.agent, ...describePayment({ args: { amount: 7n } }) }, options);
  assert.deepEqual([made.landed, made.canRetry, made.next, made.txHash], ["yes", false, "done", transactionHash]);

  const lost = await landed({ txHash: hash, agent: world.agent, nonce: 1_000_000n, time: new Date() }, { ...options, waitMs: 1, finality: "latest" });
  assert.deepEqual([lost.landed, lost.canRetry, lost.next], ["unknown", false, "resend"]);
  assert.match(lost.advice, /nonce 1000000/);
});

test("landed throws where there is no answer", async () => {
  await assert.rejects(landed("0x12", options), (error) => error instanceof RecorderError && /txHash/.test(error.message));
  await assert.rejects(landed(hash, { ...options, binary: "no-such-reckon" }), /cannot run no-such-reckon/);
  await assert.rejects(landed(hash, { ...options, timeoutMs: 1 }), /no answer in 1 ms/);
  await assert.rejects(landed(hash, { ...options, waitMs: -1 }), RangeError);
});
