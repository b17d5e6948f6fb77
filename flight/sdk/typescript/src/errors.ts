import type { Step } from "./types.js";

/** reckon could not start, has stopped, or could not do what was asked. */
export class RecorderError extends Error {
  override name = "RecorderError";
}

/** One step was not recorded. The recorder goes on. */
export class RefusedError extends RecorderError {
  override name = "RefusedError";
}

/** The log did its part, which is in `result`, but the hub did not take it. */
export class HubError<Result = unknown> extends RecorderError {
  override name = "HubError";

  constructor(
    message: string,
    readonly result: Result,
  ) {
    super(message);
  }
}

/** Tools ran, and the log may lack their outcomes. Running them again may pay twice. */
export class UnrecordedError extends RecorderError {
  override name = "UnrecordedError";
  declare readonly steps: readonly Step[];

  constructor(steps: readonly Step[], cause: unknown) {
    const ran = steps.map((s) => `${s.name} (${s.status ?? "success"}${s.txHash ? `, transaction ${s.txHash}` : ""})`);
    super(`${ran.join(", ")} already ran and must not be repeated, but the outcome was not recorded: ${messageOf(cause)}`, { cause });
    // Not enumerable, so that logging the error does not print the steps' hidden fields.
    Object.defineProperty(this, "steps", { value: steps });
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
