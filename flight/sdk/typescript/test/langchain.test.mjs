import assert from "node:assert/strict";
import test from "node:test";

import { BaseChatModel } from "@langchain/core/language_models/chat_models";
import { AIMessage } from "@langchain/core/messages";
import { StructuredTool, tool } from "@langchain/core/tools";
import { FakeListChatModel, FakeLLM } from "@langchain/core/utils/testing";
import { createAgent } from "langchain";
import { FlightHandler } from "reckon-flight/langchain";
import { z } from "zod";

import { assertConfirmed, describePayment, pay, world } from "./chain.mjs";
import { collect, hash, open } from "./helpers.mjs";

/** Asks for these payments until one succeeds, as a model that retries would. */
class Payer extends BaseChatModel {
  constructor(amounts) {
    super({});
    this.amounts = amounts;
  }
  _llmType() {
    return "payer";
  }
  bindTools = () => this;
  async _generate(messages) {
    const tool_calls = messages.at(-1).status === "success" ? [] : this.amounts.map((amount, i) => ({ id: `${messages.length}-${i}`, name: "pay", args: { amount } }));
    return { generations: [{ text: "", message: new AIMessage({ content: tool_calls.length ? "" : "paid", tool_calls }) }] };
  }
}

const payTool = (run) => tool(run, { name: "pay", description: "Pays", schema: z.object({ amount: z.string() }) });
const callbacks = (log, options) => ({ callbacks: [new FlightHandler(log.recorder, options)] });
const runAgent = (run, config, amounts = ["250000"]) => createAgent({ model: new Payer(amounts), tools: [payTool(run)] }).invoke({ messages: "pay invoice 41" }, config);

test("an agent's transfer ends as a verified disclosure", async (t) => {
  const log = await open(t, { key: world.key });
  let before;
  await runAgent(async ({ amount }) => {
    before = log.outline();
    return { txHash: (await pay(amount)).transactionHash };
  }, callbacks(log, { describe: describePayment }));
  assert.deepEqual(before, ["model success", "tool pending"]);
  assert.deepEqual(log.outline(), [...before, "transaction success", "model success"]);
  const [asked, pending] = log.steps();
  assert.deepEqual([asked.name, asked.prompt, asked.result[0].toolCalls[0].name], ["Payer", [{ role: "human", content: "pay invoice 41" }], "pay"]);
  assert.deepEqual([pending.name, pending.args], ["pay", { amount: "250000" }]);
  await assertConfirmed(log);
});

test("parallel calls each get their own result", async (t) => {
  const log = await open(t);
  await runAgent(({ amount }) => new Promise((resolve) => setTimeout(resolve, Number(amount), `sent ${amount}`)), callbacks(log), ["90", "1", "40"]);
  const ended = log.steps().filter((step) => step.kind === "tool" && step.status === "success");
  assert.deepEqual(ended.map((step) => `${step.args.amount}: ${step.result}`).sort(), ["1: sent 1", "40: sent 40", "90: sent 90"]);
});

test("a tool does not run unless its call is on disk", async (t) => {
  const log = await open(t);
  await log.kill();
  const run = t.mock.fn();
  await assert.rejects(payTool(run).invoke({ amount: "1" }, callbacks(log)), /recorder has stopped/);
  await assert.rejects(runAgent(run, callbacks(log)), /recorder has stopped/);
  assert.equal(run.mock.callCount(), 0);
});

test("a recorder that dies under a payment stops the agent, which pays once", async (t) => {
  const log = await open(t);
  const run = t.mock.fn(async () => (await log.kill(), { txHash: hash }));
  await assert.rejects(runAgent(run, callbacks(log)), new RegExp(`pay \\(success, transaction ${hash}\\) already ran`));
  assert.equal(run.mock.callCount(), 1);
});

test("a tool that throws has failed, and one that is aborted may not have", async (t) => {
  const log = await open(t);
  await assert.rejects(payTool(() => Promise.reject(new Error("no funds"))).invoke({ amount: "1" }, callbacks(log)), /no funds/);
  const abort = new AbortController();
  await assert.rejects(payTool(() => new Promise(() => abort.abort())).invoke({ amount: "1" }, { ...callbacks(log), signal: abort.signal }), /abort/i);
  assert.deepEqual(log.outline(), ["tool pending", "tool failure", "tool pending", "tool pending"]);
  assert.deepEqual(log.steps()[1].result, { error: "Error", message: "no funds" });
});

test("a subclass's tool has its class's name, and a tool can be skipped", async (t) => {
  const log = await open(t);
  class Quote extends StructuredTool {
    name = "quote";
    description = "Quotes";
    schema = z.object({});
    async *_call() {
      yield "asking";
      return "3 gwei";
    }
  }
  await new Quote().invoke({}, callbacks(log));
  await payTool(() => "sent").invoke({ amount: "1" }, callbacks(log, { skip: (name) => name === "pay" }));
  assert.deepEqual(log.steps().map((step) => [step.name, step.result]), [["Quote", undefined], ["Quote", "3 gwei"]]);
});

test("a streamed reply is one step, and so are a plain model's and a failure", async (t) => {
  const log = await open(t);
  assert.ok((await collect(await new FakeListChatModel({ responses: ["hello"] }).stream("hi", callbacks(log)))).length > 1);
  await new FakeLLM({ response: "plain" }).invoke("hi", callbacks(log));
  await assert.rejects(new FakeLLM({ thrownErrorString: "overloaded" }).invoke("hi", callbacks(log)), /overloaded/);
  assert.deepEqual(log.steps().map((step) => [step.status, step.result]), [
    ["success", [{ role: "ai", content: "hello" }]],
    ["success", ["plain"]],
    ["failure", { error: "Error", message: "overloaded" }],
  ]);
});
