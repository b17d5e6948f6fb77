import { BaseCallbackHandler } from "@langchain/core/callbacks/base";
import type { Serialized } from "@langchain/core/load/serializable";
import { AIMessage, ToolMessage, type BaseMessage } from "@langchain/core/messages";
import type { ChatGeneration, Generation, LLMResult } from "@langchain/core/outputs";

import { beginTool, recordToFit, type ToolCall, type ToolOptions } from "./calls.js";
import { toJson, type Json } from "./json.js";
import { parse } from "./program.js";
import type { Recorder } from "./recorder.js";
import type { Status, Step } from "./types.js";

export interface FlightHandlerOptions extends ToolOptions {
  /** Picks tools to leave out, such as those that another adapter records. */
  skip?: (toolName: string) => boolean;
}

type Metadata = Record<string, unknown>;

/** Records each model call and each tool call of the runs that have it among their callbacks. */
export class FlightHandler extends BaseCallbackHandler {
  name = "reckon_flight";
  // By default LangChain runs a handler in the background, and only logs its exceptions.
  override awaitHandlers = true;
  override raiseError = true;

  readonly #recorder: Recorder;
  readonly #options: FlightHandlerOptions;
  readonly #tools = new Map<string, ToolCall>();
  readonly #models = new Map<string, Step>();

  constructor(recorder: Recorder, options: FlightHandlerOptions = {}) {
    super();
    this.#recorder = recorder;
    this.#options = options;
  }

  /** A copy would not know the calls that are under way. */
  override copy(): this {
    return this;
  }

  override handleChatModelStart(llm: Serialized, messages: BaseMessage[][], runId: string, _parent?: string, _extra?: Metadata, _tags?: string[], metadata?: Metadata): void {
    this.#startModel(llm, messages.flat().map(plainMessage), runId, metadata);
  }

  override handleLLMStart(llm: Serialized, prompts: string[], runId: string, _parent?: string, _extra?: Metadata, _tags?: string[], metadata?: Metadata): void {
    this.#startModel(llm, prompts, runId, metadata);
  }

  override handleLLMEnd(output: LLMResult, runId: string): Promise<void> {
    return this.#endModel(runId, "success", output.generations.flat().map(plainGeneration));
  }

  override handleLLMError(error: unknown, runId: string): Promise<void> {
    return this.#endModel(runId, "failure", error);
  }

  override async handleToolStart(tool: Serialized, input: string, runId: string, _parent?: string, _tags?: string[], _metadata?: Metadata, runName?: string): Promise<void> {
    // Of a tool that is a subclass, LangChain passes on only the class's name.
    const name = runName ?? tool.name ?? tool.id.at(-1) ?? "tool";
    if (this.#options.skip?.(name)) return;
    this.#tools.set(runId, await beginTool(this.#recorder, name, toolInput(input), this.#options));
  }

  override async handleToolEnd(output: unknown, runId: string): Promise<void> {
    const call = take(this.#tools, runId);
    if (!ToolMessage.isInstance(output)) return call?.end(output);
    const result = output.artifact === undefined ? output.content : { content: output.content, artifact: output.artifact as unknown };
    return call?.end(result, { status: output.status === "error" ? "failure" : "success" });
  }

  override async handleToolError(error: unknown, runId: string): Promise<void> {
    return take(this.#tools, runId)?.fail(error);
  }

  // The model's settings are left out, since they may hold its API key.
  #startModel(llm: Serialized, prompt: unknown, runId: string, metadata?: Metadata): void {
    this.#recorder.check();
    const model = metadata?.ls_model_name;
    const name = typeof model === "string" && model ? model : (llm.id.at(-1) ?? "model");
    this.#models.set(runId, { name, kind: "model", prompt: toJson(prompt) });
  }

  async #endModel(runId: string, status: Status, result: unknown): Promise<void> {
    const step = take(this.#models, runId);
    if (step) await recordToFit(this.#recorder, { ...step, status, result });
  }
}

function take<Value>(map: Map<string, Value>, key: string): Value | undefined {
  const value = map.get(key);
  map.delete(key);
  return value;
}

/** LangChain passes arguments as JSON text. Text that would not survive parsing, such as a large number, stays text. */
function toolInput(input: string): Json {
  const parsed = parse<Json>(input);
  return parsed && typeof parsed === "object" && JSON.stringify(parsed) === input ? parsed : input;
}

function plainMessage(message: BaseMessage): unknown {
  return {
    role: message.type,
    content: message.content,
    toolCalls: AIMessage.isInstance(message) && message.tool_calls?.length ? message.tool_calls.map(({ id, name, args }) => ({ id, name, args })) : undefined,
    toolCallId: ToolMessage.isInstance(message) ? message.tool_call_id : undefined,
  };
}

function plainGeneration(generation: Generation | ChatGeneration): unknown {
  return "message" in generation ? plainMessage(generation.message) : generation.text;
}
