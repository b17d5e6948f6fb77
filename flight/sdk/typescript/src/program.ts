import { spawn, type ChildProcessWithoutNullStreams } from "node:child_process";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";

import { HubError, RecorderError, messageOf } from "./errors.js";
import type { RecorderOptions } from "./types.js";

/** The code with which a command says that it did only part of its work. */
export const exitPartial = 3;

/** The reckon binary, with the settings that all of one log's commands share. */
export class Program {
  readonly timeoutMs: number;
  readonly hub: string | undefined;
  readonly #binary: string;
  readonly #flags: string[];
  readonly #env: NodeJS.ProcessEnv;
  /** Kept, so that a relative folder stays the same one. */
  readonly #cwd = process.cwd();
  readonly #onWarning: RecorderOptions["onWarning"];

  constructor(options: RecorderOptions) {
    this.#env = { ...process.env, ...options.env };
    if (options.key !== undefined) this.#env.RECKON_FLIGHT_KEY = options.key;
    if (options.password !== undefined) this.#env.RECKON_FLIGHT_PASSWORD = options.password;
    if (options.hub !== undefined) this.#env.RECKON_HUB = options.hub;
    this.hub = this.#env.RECKON_HUB || undefined;
    this.#binary = binaryOf(options.binary, this.#env);
    this.#flags = [...flag("dir", options.dir), ...flag("keystore", options.keystore)];
    this.#onWarning = options.onWarning;
    this.timeoutMs = options.timeoutMs ?? 60_000;
    if (!(this.timeoutMs > 0 && this.timeoutMs < 2 ** 31)) throw new RangeError("timeoutMs must be above 0 and below 2^31");
  }

  /** Never throws: a warning must not change what a tool returns. */
  warn(message: string): void {
    try {
      if (this.#onWarning) return this.#onWarning(message);
    } catch (error) {
      console.error(`reckon: onWarning failed: ${messageOf(error)}`);
    }
    console.error(`reckon: ${message}`);
  }

  /** Starts a command in a session of its own, where neither ctrl+c nor a password prompt reaches it. */
  async start(command: string, args: string[], onDiagnostic: (line: string) => void): Promise<ChildProcessWithoutNullStreams> {
    try {
      const child = spawn(this.#binary, ["flight", command, ...this.#flags, ...args], { cwd: this.#cwd, env: this.#env, detached: true, windowsHide: true });
      await new Promise((resolve, reject) => child.once("spawn", resolve).on("error", reject));
      // A broken pipe means that it has ended, and its exit says why.
      child.stdin.on("error", () => undefined);
      createInterface(child.stderr).on("line", (line) => onDiagnostic(line.replace(/^reckon: /, "")));
      return child;
    } catch (error) {
      throw cannotRun(this.#binary, error);
    }
  }

  /** Runs a command to its end, and returns the JSON that it printed. */
  async run<Result>(command: string, args: string[]): Promise<Result> {
    const said: string[] = [];
    const child = await this.start(command, args, (line) => said.push(line));
    child.stdin.end();
    const stop = watchdog(this.timeoutMs, () => {
      said.push(`it gave no answer in ${this.timeoutMs} ms`);
      child.kill("SIGKILL");
    });
    const [output] = await Promise.all([text(child.stdout), new Promise((resolve) => child.once("close", resolve))]).finally(stop);
    const result = child.exitCode === 0 || child.exitCode === exitPartial ? parse<Result>(output) : undefined;
    if (result === undefined) throw new RecorderError(`${command} failed (${ending(child)}): ${said.join("; ") || "it printed no result"}`);
    if (child.exitCode === exitPartial) throw new HubError(said.join("; "), result);
    said.forEach((line) => this.warn(line));
    return result;
  }
}

export function binaryOf(given: string | undefined, env: NodeJS.ProcessEnv): string {
  return given ?? (env.RECKON_BIN || "reckon");
}

export function cannotRun(binary: string, error: unknown): RecorderError {
  const reason = (error as NodeJS.ErrnoException).code ?? messageOf(error);
  return new RecorderError(`cannot run ${binary} (${reason}): put reckon on the PATH, or name it in RECKON_BIN or the binary option`);
}

/** One argument, so that a value that starts with a dash is still a value. */
export function flag(name: string, value: string | number | undefined): string[] {
  return value === undefined ? [] : [`--${name}=${value}`];
}

export function parse<Result>(json: string): Result | undefined {
  try {
    return JSON.parse(json) as Result;
  } catch {
    return undefined;
  }
}

export function ending(child: ChildProcessWithoutNullStreams): string {
  return child.signalCode ?? `exit code ${child.exitCode}`;
}

/**
 * Calls expired after a time, unless the function that it returns is called first. It counts
 * ticks, so that a blocked event loop gets to read the answer that was waiting for it.
 */
export function watchdog(ms: number, expired: () => void): () => void {
  let ticks = 10;
  const timer = setInterval(() => --ticks === 0 && expired(), ms / ticks);
  return () => clearInterval(timer);
}
