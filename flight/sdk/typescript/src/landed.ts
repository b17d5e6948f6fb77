import { execFile } from "node:child_process";

import { RecorderError } from "./errors.js";
import { toJson } from "./json.js";
import { binaryOf, cannotRun, flag, parse } from "./program.js";
import type { Claim } from "./types.js";

/** What is known of an action: a record line's fields. */
export interface Action {
  /** A transaction's, a user operation's or a Safe's own hash. */
  txHash?: string;
  orderUid?: string;
  /** The wallet that acted: the smart account, if there is one. */
  agent?: string;
  chainId?: number;
  /** The account's; with entryPoint, the user operation's; or an EIP-3009 authorization's, as 0x and 64 hex digits. */
  nonce?: bigint | number | string;
  /** The authorization's, in Unix seconds. */
  validBefore?: bigint | number | string;
  entryPoint?: string;
  /** When it was sent. */
  time?: Date | string;
  /** The head before it was sent. */
  afterBlock?: bigint | number;
  claim?: Exclude<Claim, string>;
}

export interface LandedOptions {
  /** Endpoints' URLs. Default RECKON_RPC, or the config's. They are passed on in the environment. */
  rpc?: string | readonly string[];
  /** How settled the evidence for "no" must be. Default "safe". */
  finality?: "latest" | "safe" | "finalized";
  /** How long to keep asking for a "yes" or a "no". */
  waitMs?: number;
  /** Default RECKON_BIN, or reckon on the PATH. */
  binary?: string;
  /** Variables to give reckon, over this process's own. */
  env?: Record<string, string | undefined>;
  /** How long reckon may take, beyond waitMs. Default 60,000. */
  timeoutMs?: number;
}

export interface Decision {
  landed: "yes" | "no" | "pending" | "unknown";
  /** True only if it can never land. */
  canRetry: boolean;
  reason: string;
  /** "resend" allows only the same signed message, or the same call with the same nonce. */
  next: "done" | "retry" | "resend" | "wait" | "inspect";
  advice: string;
  txHash?: string;
  finality?: "latest" | "safe" | "finalized";
  expiresAt?: string;
}

/** Asks the chain whether an action took effect. An outage is the answer "unknown". Bad input throws a RecorderError. */
export async function landed(action: Action | string, options: LandedOptions = {}): Promise<Decision> {
  const { waitMs = 0, timeoutMs = 60_000 } = options;
  if (!(waitMs >= 0 && timeoutMs > 0 && waitMs + timeoutMs < 2 ** 31)) {
    throw new RangeError("waitMs must be 0 or more, timeoutMs above 0, and their sum below 2^31");
  }
  const env = { ...process.env, ...options.env };
  if (options.rpc !== undefined) env.RECKON_RPC = [options.rpc].flat().join(",");
  const binary = binaryOf(options.binary, env);
  const args = ["landed", "-", "--json", ...flag("finality", options.finality), ...flag("wait", waitMs ? `${Math.ceil(waitMs)}ms` : undefined)];
  const timeout = Math.ceil(waitMs + timeoutMs);

  return new Promise((resolve, reject) => {
    const child = execFile(binary, args, { env, timeout, killSignal: "SIGKILL", windowsHide: true }, (error, output, said) => {
      // Each answer has an exit code of its own, so the output decides.
      const decision = parse<Decision>(output);
      if (decision?.landed) return resolve(decision);
      if (typeof error?.code === "string") return reject(cannotRun(binary, error));
      const reason = error?.killed ? `it gave no answer in ${timeout} ms` : said.replace(/^reckon: /gm, "").trim();
      reject(new RecorderError(`landed failed: ${reason || "it printed no result"}`));
    });
    // A broken pipe means that it has ended, and its output says why.
    child.stdin?.on("error", () => undefined).end(JSON.stringify(toJson(typeof action === "string" ? { txHash: action } : action)));
  });
}
