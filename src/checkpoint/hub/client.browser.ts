/** Requests for single files. */
import { messageOf } from "../../core/errors.js";
import { type Supervision, throwIfCancelled } from "../../core/supervision.js";
import { networkError } from "./network-error.js";

const PROGRESS_INTERVAL_MS = 100;

/** The browser's HTTP cache is passed by: it would hold the weights a second time, and hide a change. */
export function request(model: string, url: URL, method: "GET" | "HEAD", signal?: AbortSignal): Promise<Response> {
  return fetch(url, { method, signal, cache: "no-store" }).catch((error) => {
    throwIfCancelled(signal);
    throw networkError(
      model,
      `${url.origin} cannot be reached (${messageOf(error)}). Check the connection, and that it allows this page (CORS)`,
    );
  });
}

/** A response's content. It throws unless all of it came. */
export async function download(
  model: string,
  file: string,
  { body, headers }: Response,
  { onProgress, signal }: Supervision,
): Promise<Blob> {
  // The length of a compressed response is less than that of its content.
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
