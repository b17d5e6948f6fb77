import type { ChildProcessWithoutNullStreams } from "node:child_process";
import type { Socket } from "node:net";
import { createInterface } from "node:readline";

import { RecorderError, RefusedError } from "./errors.js";
import { ending, exitPartial, parse, watchdog, type Program } from "./program.js";

interface Waiter {
  resolve(seq: number): void;
  reject(error: Error): void;
}

/** A running `reckon flight record --json`, which answers each line in turn. */
export class Pipe {
  /** Why no more lines can be sent, other than a clean close. */
  failure?: RecorderError;
  #child!: ChildProcessWithoutNullStreams;
  #ended!: Promise<void>;
  #running = true;
  #closing = false;
  #ready = false;
  #sent = 0;
  readonly #waiting = new Map<number, Waiter>();
  /** What it has said since its last answer: the reason, should it stop. */
  #said: string[] = [];
  #stopWatching?: () => void;

  private constructor(private readonly program: Program) {}

  /** Resolves once reckon has the key and the log's lock. */
  static async open(program: Program, args: string[]): Promise<Pipe> {
    const pipe = new Pipe(program);
    pipe.#attach(await program.start("record", ["--json", ...args], (line) => pipe.#hear(line)));
    // It reads nothing before it has opened the log, and refuses an empty step without a trace.
    await pipe.send("{}").catch((error: unknown) => {
      if (!(error instanceof RefusedError)) throw error;
    });
    return pipe;
  }

  get pid(): number | undefined {
    return this.#child.pid;
  }

  /** Throws unless a line can be sent. */
  check(): void {
    if (this.failure) throw this.failure;
    if (this.#closing) throw new RecorderError("the recorder is closed");
  }

  send(line: string): Promise<number> {
    return new Promise((resolve, reject) => {
      this.check();
      this.#waiting.set(++this.#sent, { resolve, reject });
      if (this.#waiting.size === 1) this.#watch();
      this.#child.stdin.write(line + "\n");
    });
  }

  /** Resolves once every line is answered and the lock is free. */
  async close(): Promise<void> {
    if (!this.#closing) {
      this.#closing = true;
      this.#child.stdin.end();
      this.#watch();
    }
    await this.#ended;
  }

  #attach(child: ChildProcessWithoutNullStreams): void {
    this.#child = child;
    createInterface(child.stdout).on("line", (line) => this.#answer(line));
    this.#ended = new Promise((resolve) => child.once("close", () => resolve(this.#end())));
    // Only the watchdog keeps this process alive. If it exits, reckon sees its input end, and exits too.
    for (const handle of [child, child.stdin as Socket, child.stdout as Socket, child.stderr as Socket]) handle.unref();
  }

  #watch(): void {
    this.#stopWatching?.();
    if (this.#running && (this.#waiting.size > 0 || this.#closing)) {
      this.#stopWatching = watchdog(this.program.timeoutMs, () => this.#abandon(`gave no answer in ${this.program.timeoutMs} ms`));
    }
  }

  #answer(line: string): void {
    const answer = parse<{ line: number; seq?: number; error?: string } | null>(line);
    const waiter = answer && this.#waiting.get(answer.line);
    if (!waiter) return this.#abandon("printed something that is not an answer");
    if (!this.#ready) this.#said.forEach((said) => this.program.warn(said));
    this.#ready = true;
    this.#said = [];
    this.#waiting.delete(answer.line);
    this.#watch();
    if (answer.seq === undefined) waiter.reject(new RefusedError(`the step was not recorded: ${answer.error}`));
    else waiter.resolve(answer.seq);
  }

  #hear(line: string): void {
    if (/^line \d+ was not recorded: /.test(line)) return; // its sender gets a RefusedError
    this.#said = [...this.#said.slice(-9), line];
    if (this.#ready) this.program.warn(line);
  }

  #abandon(what: string): void {
    this.#child.kill("SIGKILL");
    this.#fail(`the recorder ${what}, and was stopped`);
  }

  #end(): void {
    this.#running = false;
    this.#stopWatching?.();
    const code = this.#child.exitCode;
    if (this.#closing && this.#waiting.size === 0 && (code === 0 || code === exitPartial)) return;
    const what = `the recorder ${this.#ready ? "has stopped" : "could not start"} (${ending(this.#child)})`;
    this.#fail(this.#said.length > 0 ? `${what}: ${this.#said.join("; ")}` : what);
  }

  #fail(message: string): void {
    if (!this.failure && this.#ready) this.program.warn(message);
    this.failure ??= new RecorderError(message);
    for (const waiter of this.#waiting.values()) waiter.reject(this.failure);
    this.#waiting.clear();
  }
}
