import { createHash } from "node:crypto";

import { RefusedError, messageOf } from "./errors.js";
import { findTxHash, isHash } from "./hashes.js";
import { toJson, type Json } from "./json.js";
import type { Recorder } from "./recorder.js";
import type { Claim, Status, Step } from "./types.js";

export interface ToolOutcome {
  name: string;
  /** As they were recorded before the tool ran. */
  args: Json;
  /** What the tool returned or threw. */
  result: unknown;
  status: Status;
}

/** What a tool did on chain. Whatever is left out stays as the adapter found it. */
export interface Description {
  /** Null says that the tool sent no transaction, whatever its result names. */
  txHash?: string | null;
  chainId?: number;
  claim?: Claim;
  status?: Status;
}

export interface ToolOptions {
  /** Called after each tool. If it throws, that is a warning, and the step is recorded without it. */
  describe?: (outcome: ToolOutcome) => Description | undefined | Promise<Description | undefined>;
}

/**
 * A tool call that is on disk. Its methods record the outcome and never reject, since an agent takes
 * an exception to mean that its payment failed. If they cannot, the recorder throws at its next use.
 */
export interface ToolCall {
  end(result: unknown, known?: Description): Promise<void>;
  fail(error: unknown, known?: Description): Promise<void>;
  /** The transaction that an output names, as `end` would find it. */
  txHashIn(output: unknown): string | undefined;
}

/** These stop the wait for a tool, and not what it had set going. */
const interruptions = new Set(["AbortError", "TimeoutError", "GraphInterrupt", "NodeInterrupt", "ParentCommand"]);

/** Records a call as pending. If this rejects, the tool must not run. */
export async function beginTool(recorder: Recorder, name: string, input: unknown, options: ToolOptions = {}): Promise<ToolCall> {
  const args = toJson(input);
  try {
    await recordToFit(recorder, { name, kind: "tool", status: "pending", args });
  } catch (error) {
    // A framework may show the exception to the model alone.
    recorder.warn(`${name} was not run: ${messageOf(error)}`);
    throw error;
  }
  const end = async (result: unknown, known: Description = {}): Promise<void> => {
    const copy = toJson(result);
    const found = { txHash: findTxHash(name, args, copy), status: "success" as Status, ...given(known) };
    const { txHash, chainId, claim, status } = { ...found, ...(await describe(recorder, options, { name, args, result, status: found.status })) };
    const step: Step = { name, args, result: copy, status, txHash: txHash ?? undefined, chainId, claim };
    await recordToFit(recorder, step).catch((error: unknown) => recorder.markUnrecorded(step, error));
  };
  return {
    end,
    txHashIn: (output) => findTxHash(name, args, toJson(output)),
    fail: (error, known) => end(error, { status: error instanceof Error && interruptions.has(error.name) ? "pending" : "failure", ...known }),
  };
}

function given(description: Description): Description {
  return Object.fromEntries(Object.entries(description).filter(([, value]) => value !== undefined));
}

async function describe(recorder: Recorder, options: ToolOptions, outcome: ToolOutcome): Promise<Description> {
  try {
    const said = given((await options.describe?.(outcome)) ?? {});
    if (said.txHash && said.txHash !== "0x" && !isHash(said.txHash)) throw new Error("txHash is not 0x and 64 hex digits");
    if (said.chainId !== undefined && !(Number.isSafeInteger(said.chainId) && said.chainId > 0)) throw new Error("chainId is not a chain's number");
    if (said.status !== undefined && !["success", "failure", "pending"].includes(said.status)) throw new Error("status is not success, failure or pending");
    return said;
  } catch (error) {
    recorder.warn(`describe failed for ${outcome.name}, which is recorded without it: ${messageOf(error)}`);
    return {};
  }
}

/** Four fields of this size fit in a step. */
const maxField = 4 << 20;

/** Records a step, and if it is too large, a digest in place of each large field. */
export async function recordToFit(recorder: Recorder, step: Step): Promise<number> {
  try {
    return await recorder.record(step);
  } catch (error) {
    if (!(error instanceof RefusedError)) throw error;
    const digests = (["prompt", "args", "result", "claim"] as const).flatMap((field) => {
      const json = Buffer.from(JSON.stringify(toJson(step[field])));
      return json.length > maxField ? [[field, { bytes: json.length, sha256: createHash("sha256").update(json).digest("hex") }] as const] : [];
    });
    if (digests.length === 0) throw error;
    recorder.warn(`${step.name} is too large for a step, so a digest stands for its ${digests.map(([field]) => field).join(" and ")}`);
    return recorder.record({ ...step, ...Object.fromEntries(digests) });
  }
}
