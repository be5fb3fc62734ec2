/** Requests for single files. */
import { messageOf, networkError } from "../../core/errors.js";
import { type TaskContext, throwIfCancelled } from "../../core/task-context.js";
import { Unreachable } from "../repository.js";

const PROGRESS_INTERVAL_MS = 100;

/** Bypasses the browser's HTTP cache, which would store the weights a second time and hide changes. */
export function request(model: string, url: URL, init: RequestInit & { signal?: AbortSignal }): Promise<Response> {
  return fetch(url, { ...init, cache: "no-store" }).catch((error) => {
    throwIfCancelled(init.signal);
    throw new Unreachable(
      "NETWORK",
      `Cannot download ${model}: ${url.origin} cannot be reached (${messageOf(error)}). Check the connection, and that it allows this page (CORS).`,
    );
  });
}

/** Fills `target` with the bytes from `position` on. */
export async function readRange(
  model: string,
  url: URL,
  target: Uint8Array,
  position: number,
  signal?: AbortSignal,
): Promise<void> {
  const { status, body } = await request(model, url, { headers: { range: `bytes=${position}-` }, signal });
  const reader = (body as ReadableStream<Uint8Array>).getReader();
  // A server without range requests starts from byte 0.
  for (let done = status === 206 ? 0 : -position; done < target.length; ) {
    const { value } = await reader.read();
    if (!value) throw networkError(model, "a file is shorter than its server said. Try again");
    target.set(value.subarray(Math.max(-done, 0), target.length - done), Math.max(done, 0));
    done += value.length;
  }
  await reader.cancel();
}

/** Reads a response's body, and throws if it is incomplete. */
export async function download(
  model: string,
  file: string,
  { body, headers }: Response,
  { onProgress, signal }: TaskContext,
): Promise<Blob> {
  // With a Content-Encoding, Content-Length counts the compressed bytes.
  const length = headers.has("content-encoding") ? 0 : Number(headers.get("content-length"));
  let [done, reportedAt] = [0, -Infinity];

  function report(): void {
    onProgress?.({ stage: "download", file, done, total: length > 0 && done <= length ? length : undefined });
    reportedAt = performance.now();
  }

  const counter = new TransformStream<Uint8Array, Uint8Array>({
    transform(bytes, controller) {
      done += bytes.length;
      if (performance.now() - reportedAt >= PROGRESS_INTERVAL_MS) report();
      controller.enqueue(bytes);
    },
    flush: report,
  });
  const content = await new Response(body?.pipeThrough(counter)).blob().catch((error) => {
    throwIfCancelled(signal);
    throw networkError(
      model,
      `${file} broke off after ${done} bytes (${messageOf(error)}). Check the connection and the free space, and try again`,
    );
  });
  if (content.size < length)
    throw networkError(model, `got ${content.size} of the ${length} bytes of ${file}. Try again`);
  return content;
}
