import { HubError, RecorderError, UnrecordedError } from "./errors.js";
import { toJson } from "./json.js";
import { Pipe } from "./pipe.js";
import { Program, flag } from "./program.js";
import type { Batch, Disclosure, Field, RecorderOptions, Step } from "./types.js";

/** The one writer of a flight log. It does not keep the process alive while it is idle. */
export class Recorder implements AsyncDisposable {
  readonly #program: Program;
  readonly #pipe: Pipe;
  /** Settles when every step so far has been answered. */
  #answered: Promise<unknown> = Promise.resolve();
  #unrecorded?: UnrecordedError;
  #closed?: Promise<void>;

  private constructor(program: Program, pipe: Pipe) {
    this.#program = program;
    this.#pipe = pipe;
  }

  /** Starts reckon. Rejects if it is missing, has no key, or finds another recorder on the log. */
  static async open(options: RecorderOptions = {}): Promise<Recorder> {
    const program = new Program(options);
    return new Recorder(program, await Pipe.open(program, flag("chain", options.chainId)));
  }

  /** The id of reckon's process. */
  get pid(): number | undefined {
    return this.#pipe.pid;
  }

  /** Resolves with the step's seq once it is on disk. Steps are numbered in the order of the calls. */
  async record(step: Step): Promise<number> {
    this.check();
    const seq = this.#pipe.send(JSON.stringify(toJson(step)));
    this.#answered = seq.catch(() => undefined);
    return seq;
  }

  /** Seals every step so far, and posts headers to the hub. Resolves with the new batches: none if nothing was waiting. */
  async flush(): Promise<Batch[]> {
    await this.#answered;
    this.#throwFailure();
    try {
      return (await this.#program.run<{ batches: Batch[] }>("flush", ["--json"])).batches;
    } catch (error) {
      throw error instanceof HubError ? new HubError(error.message, (error.result as { batches: Batch[] }).batches) : error;
    }
  }

  /**
   * Proves the step with this seq or transaction hash, opening only these fields, and seals it if need be.
   * With `publish` the hub gets the proof too, for anyone to read.
   */
  async disclose(step: number | string, fields: readonly Field[] = [], { publish = false }: { publish?: boolean } = {}): Promise<Disclosure> {
    if (publish && !this.#program.hub) throw new RecorderError("there is no hub to publish to: set RECKON_HUB or the hub option");
    await this.#answered;
    const which = typeof step === "string" ? [...flag("tx", step), "--"] : ["--", String(step)];
    return this.#program.run("disclose", [...flag("hub", publish ? this.#program.hub : undefined), ...which, ...fields]);
  }

  /** Stops reckon and seals what is waiting. Rejects if the recorder failed at any time. A hub's outage is only a warning. */
  close(): Promise<void> {
    return (this.#closed ??= this.#close());
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  /** Throws if no step can be recorded. */
  check(): void {
    this.#throwFailure();
    this.#pipe.check();
  }

  /** For adapters: reports to `onWarning`. */
  warn(message: string): void {
    this.#program.warn(message);
  }

  /** For adapters: notes that a tool's outcome could not be recorded. From now on all but `disclose` throws that. */
  markUnrecorded(step: Step, cause: unknown): void {
    this.#unrecorded = new UnrecordedError([...(this.#unrecorded?.steps ?? []), step], this.#unrecorded?.cause ?? cause);
    this.warn(this.#unrecorded.message);
  }

  async #close(): Promise<void> {
    try {
      await this.flush();
    } catch (error) {
      if (!(error instanceof HubError)) throw error;
      this.warn(error.message);
    } finally {
      await this.#pipe.close();
    }
    this.#throwFailure();
  }

  #throwFailure(): void {
    const failure = this.#unrecorded ?? this.#pipe.failure;
    if (failure) throw failure;
  }
}
