import type { Status } from "./types.js";

/** Records how a model call ended. */
export type Finish = (status: Status, result: unknown) => Promise<unknown>;

/** What is read of the AI SDK's stream parts. */
interface Part {
  type: string;
  id?: string;
  delta?: string;
  error?: unknown;
  finishReason?: { unified: string };
  usage?: unknown;
}

/** Puts a streamed reply together, in the shape of one that was not streamed. */
class Reply {
  readonly content: unknown[] = [];
  error?: unknown;
  readonly #texts = new Map<string, { type: string; text: string }>();

  add(part: Part): void {
    if (part.type === "text-delta" || part.type === "reasoning-delta") {
      const type = part.type.replace("-delta", "");
      let block = this.#texts.get(`${type} ${part.id}`);
      if (!block) {
        this.#texts.set(`${type} ${part.id}`, (block = { type, text: "" }));
        this.content.push(block);
      }
      block.text += part.delta;
    } else if (part.type === "error") {
      this.error = part.error;
    } else if (!/-(start|delta|end)$|^(response-metadata|raw|finish)$/.test(part.type)) {
      this.content.push(part);
    }
  }
}

/** Passes a stream on unchanged, and records it once: before its last part, or as far as it got. */
export function recordStream<P extends Part>(source: ReadableStream<P>, finish: Finish, signal?: AbortSignal): ReadableStream<P> {
  const reader = source.getReader();
  const reply = new Reply();
  let recorded: Promise<unknown> | undefined;

  function record(error: unknown, last?: Part): Promise<unknown> {
    signal?.removeEventListener("abort", onAbort);
    const status = last && error === undefined && last.finishReason?.unified !== "error" ? "success" : "failure";
    return (recorded ??= finish(status, { content: reply.content, finishReason: last?.finishReason, usage: last?.usage, error }));
  }
  // After an abort nobody may read again. A recorder that fails here warns, and throws at its next use.
  function onAbort(): void {
    record(signal?.reason).catch(() => undefined);
  }
  if (signal?.aborted) onAbort();
  else signal?.addEventListener("abort", onAbort);

  return new ReadableStream<P>({
    async pull(controller) {
      const next = await reader.read().catch(async (error: unknown) => {
        await record(error);
        throw error;
      });
      if (next.done) {
        await record(reply.error ?? "the stream ended before the model finished");
        return controller.close();
      }
      reply.add(next.value);
      if (next.value.type === "finish") await record(reply.error, next.value);
      controller.enqueue(next.value);
    },
    async cancel(reason: unknown) {
      await Promise.all([record(reason ?? "the stream was cancelled"), reader.cancel(reason)]);
    },
  });
}
