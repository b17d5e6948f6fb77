import { types } from "node:util";

import type { LanguageModelMiddleware, ToolSet } from "ai";

import { beginTool, recordToFit, type ToolCall, type ToolOptions } from "./calls.js";
import { toJson } from "./json.js";
import { recordStream, type Finish } from "./model-stream.js";
import type { Recorder } from "./recorder.js";

type ModelCall = Parameters<NonNullable<LanguageModelMiddleware["wrapGenerate"]>>[0];

/** Middleware for `wrapLanguageModel` that records each model call. It does not see tools run: use `recordTools` too. */
export function flightMiddleware(recorder: Recorder): LanguageModelMiddleware {
  async function call<Result>({ model, params }: ModelCall, run: () => PromiseLike<Result>): Promise<[Result, Finish]> {
    recorder.check();
    // Headers and provider options are left out, since they may hold an API key.
    const { prompt, temperature, seed, maxOutputTokens, toolChoice, tools } = params;
    const args = { provider: model.provider, temperature, seed, maxOutputTokens, toolChoice, tools: tools?.map((tool) => tool.name) };
    const step = { name: model.modelId || "model", kind: "model", prompt: toJson(prompt), args } as const;
    const finish: Finish = (status, result) => recordToFit(recorder, { ...step, status, result });
    try {
      return [await run(), finish];
    } catch (error) {
      await finish("failure", error);
      throw error;
    }
  }
  return {
    specificationVersion: "v3",
    async wrapGenerate(options) {
      const [result, finish] = await call(options, options.doGenerate);
      const { content, finishReason, usage } = result;
      await finish(finishReason.unified === "error" ? "failure" : "success", { content, finishReason, usage });
      return result;
    },
    async wrapStream(options) {
      const [result, finish] = await call(options, options.doStream);
      return { ...result, stream: recordStream(result.stream, finish, options.params.abortSignal) };
    },
  };
}

type Execute = (input: unknown, options: unknown) => unknown;

/** The same tools, with each call on disk before it runs, and its outcome after. A tool with no `execute` is left as it is. */
export function recordTools<Tools extends ToolSet>(recorder: Recorder, tools: Tools, options: ToolOptions = {}): Tools {
  const recorded = Object.entries(tools).map(([name, tool]) => {
    if (!tool.execute) return [name, tool];
    const execute = (tool.execute as Execute).bind(tool);
    const run = types.isGeneratorFunction(tool.execute) && types.isAsyncFunction(tool.execute) ? runStreaming : runOnce;
    const wrapped: Execute = (input, context) => run(() => beginTool(recorder, name, input, options), () => execute(input, context));
    return [name, { ...tool, execute: wrapped }];
  });
  return Object.fromEntries(recorded) as Tools;
}

async function runOnce(begin: () => Promise<ToolCall>, execute: () => unknown): Promise<unknown> {
  const call = await begin();
  let result: unknown;
  try {
    result = await execute();
    // The AI SDK has been given a promise by now, so it can have only the last of a stream.
    if (isAsyncIterable(result)) for await (const output of result) result = output;
  } catch (error) {
    await call.fail(error);
    throw error;
  }
  await call.end(result);
  return result;
}

async function* runStreaming(begin: () => Promise<ToolCall>, execute: () => unknown): AsyncGenerator<unknown> {
  const call = await begin();
  let last: unknown;
  // This stands if the reader walks away.
  let settle = () => call.end(last, { status: "pending" });
  try {
    for await (last of execute() as AsyncIterable<unknown>) yield last;
    settle = () => call.end(last);
  } catch (error) {
    // A tool that sends and then waits has already yielded its hash.
    settle = () => call.fail(error, { txHash: call.txHashIn(last) });
    throw error;
  } finally {
    await settle();
  }
}

function isAsyncIterable(value: unknown): value is AsyncIterable<unknown> {
  return typeof value === "object" && value !== null && Symbol.asyncIterator in value;
}
