import assert from "node:assert/strict";
import { describe, test } from "node:test";

import * as ai6 from "ai";
import * as ai7 from "ai-7";
import { MockLanguageModelV4 } from "ai-7/test";
import { MockLanguageModelV3 } from "ai/test";
import { flightMiddleware, recordTools } from "reckon-flight/ai";
import { z } from "zod";

import { assertConfirmed, describePayment, pay, world } from "./chain.mjs";
import { collect, hash, open, until } from "./helpers.mjs";

const usage = { inputTokens: { total: 3 }, outputTokens: { total: 2 } };
const finish = (unified) => ({ finishReason: { unified, raw: unified }, usage });
const payCall = { type: "tool-call", toolCallId: "c1", toolName: "pay", input: '{"amount":"250000"}' };
const words = [{ type: "text-start", id: "t" }, ...["pa", "id"].map((delta) => ({ type: "text-delta", id: "t", delta }))];
const hasPaid = ({ prompt }) => prompt.at(-1).role === "tool" && !prompt.at(-1).content[0].output.type.startsWith("error");

for (const [version, ai, Mock] of [[6, ai6, MockLanguageModelV3], [7, ai7, MockLanguageModelV4]]) {
  const streaming = (chunks) => ({ stream: ai.simulateReadableStream({ chunks }) });
  // It asks for a payment until one succeeds.
  const payer = {
    doGenerate: async (call) => (hasPaid(call) ? { content: [{ type: "text", text: "paid" }], ...finish("stop"), warnings: [] } : { content: [payCall], ...finish("tool-calls"), warnings: [] }),
    doStream: async (call) => streaming(hasPaid(call) ? [...words, { type: "text-end", id: "t" }, { type: "finish", ...finish("stop") }] : [payCall, { type: "finish", ...finish("tool-calls") }]),
  };
  const model = (log, methods = payer) => ai.wrapLanguageModel({ model: new Mock({ modelId: "payer", ...methods }), middleware: flightMiddleware(log.recorder) });
  const tools = (log, execute, options) => recordTools(log.recorder, { pay: ai.tool({ inputSchema: z.object({ amount: z.string() }), execute }) }, options);
  const agent = (log, execute, options) => ({ model: model(log), tools: tools(log, execute, options), prompt: "pay invoice 41", stopWhen: ai.stepCountIs(5), onError() {} });

  describe(`ai ${version}`, () => {
    test("an agent's transfer ends as a verified disclosure", async (t) => {
      const log = await open(t, { key: world.key });
      let before;
      const execute = async ({ amount }) => {
        before = log.outline();
        return { transactionHash: (await pay(amount)).transactionHash };
      };
      const { text } = await ai.generateText({ ...agent(log, execute, { describe: describePayment }), headers: { authorization: "secret" } });
      assert.equal(text, "paid");
      assert.deepEqual(before, ["model success", "tool pending"]);
      assert.deepEqual(log.outline(), [...before, "transaction success", "model success"]);
      assert.deepEqual([log.steps()[0].name, log.steps()[0].prompt[0].content[0].text], ["payer", "pay invoice 41"]);
      assert.doesNotMatch(JSON.stringify(log.steps()), /secret/);
      await assertConfirmed(log);
    });

    test("a streaming model and a streaming tool still stream", async (t) => {
      const log = await open(t);
      const parts = await collect(ai.streamText(agent(log, async function* () {
        yield "sending";
        yield { txHash: hash };
      })).fullStream);
      assert.deepEqual(parts.filter((part) => part.preliminary).map((part) => part.output), ["sending", { txHash: hash }]);
      assert.deepEqual(parts.filter((part) => part.type === "text-delta").map((part) => part.text), ["pa", "id"]);
      assert.deepEqual(log.outline().sort(), ["model success", "model success", "tool pending", "transaction success"]);
      assert.deepEqual(log.steps().at(-1).result.content, [{ type: "text", text: "paid" }]);
    });

    test("a recorder that dies under a payment stops the agent, which pays once", async (t) => {
      const log = await open(t);
      const execute = t.mock.fn(async () => (await log.kill(), { txHash: hash }));
      await assert.rejects(ai.generateText(agent(log, execute)), { name: "UnrecordedError" });
      await assert.rejects(tools(log, execute).pay.execute({ amount: "1" }, {}), /already ran/);
      assert.equal(execute.mock.callCount(), 1);
    });

    test("a recorder that dies under a stream fails it", async (t) => {
      const log = await open(t);
      const doStream = async () => (await log.kill(), streaming([...words, { type: "finish", ...finish("stop") }]));
      await assert.rejects(collect(ai.streamText({ model: model(log, { doStream }), prompt: "hi", onError() {} }).textStream), /recorder has stopped/);
    });

    test("a model that fails, breaks off or is aborted is recorded as far as it got", async (t) => {
      const log = await open(t);
      await assert.rejects(ai.generateText({ model: model(log, { doGenerate: () => Promise.reject(new Error("overloaded")) }), prompt: "hi" }), /overloaded/);
      await collect(ai.streamText({ model: model(log, { doStream: async () => streaming([...words, { type: "error", error: "cut" }]) }), prompt: "hi", onError() {} }).fullStream);
      const abort = new AbortController();
      const stalled = { doStream: async () => ({ stream: new ReadableStream({ start: (controller) => words.forEach((part) => controller.enqueue(part)) }) }) };
      for await (const text of ai.streamText({ model: model(log, stalled), prompt: "hi", abortSignal: abort.signal }).textStream) if (text === "id") break;
      abort.abort();
      await until(() => log.steps().length === 3);
      assert.deepEqual(log.outline(), Array(3).fill("model failure"));
      const [failed, cut, aborted] = log.steps().map((step) => step.result);
      assert.deepEqual([failed.message, cut.error, cut.content[0].text, aborted.error.error, aborted.content[0].text], ["overloaded", "cut", "paid", "AbortError", "paid"]);
    });
  });
}

test("a streaming tool keeps its hash when it throws or is abandoned", async (t) => {
  const log = await open(t);
  async function* send() {
    yield { txHash: hash };
    throw new Error("no receipt");
  }
  const { pay, ask } = recordTools(log.recorder, { pay: { execute: send }, ask: { description: "the user runs it" } });
  assert.equal(ask.execute, undefined);
  await assert.rejects(collect(pay.execute({}, {})), /no receipt/);
  const outputs = pay.execute({}, {});
  await outputs.next();
  await outputs.return();
  assert.deepEqual(log.steps().filter((step) => step.txHash === hash).map((step) => step.status), ["failure", "pending"]);
});

test("a plain function that returns a stream gives its last output", async (t) => {
  const log = await open(t);
  const { count } = recordTools(log.recorder, { count: { execute: () => ReadableStream.from([1, 2, 3]) } });
  assert.equal(await count.execute({}, {}), 3);
  assert.equal(log.steps()[1].result, 3);
});
