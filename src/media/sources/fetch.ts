import { messageOf, OssicleError } from "../../core/errors.js";
import { throwIfCancelled } from "../../core/task-context.js";
import { type OpenByteSource, streamSource } from "./byte-source.js";

export async function fetchSource(url: URL, signal?: AbortSignal): Promise<OpenByteSource> {
  const { name, response } = await fetchResponse(url, signal);
  return streamSource(name, response.body as ReadableStream<Uint8Array>);
}

/** A response that has a body, and a name for it in messages. */
export async function fetchResponse(url: URL, signal?: AbortSignal): Promise<{ name: string; response: Response }> {
  // A query string can hold a secret, which must not reach a log through a message.
  const name = url.host ? url.origin + url.pathname : `the ${url.protocol} URL`;
  const response = await fetch(url, { signal }).catch((cause) => {
    throwIfCancelled(signal);
    throw new OssicleError("NETWORK", `Cannot fetch ${name}: ${messageOf(cause).replace(url.href, name)}.`, { cause });
  });
  if (response.ok && response.body) return { name, response };
  await response.body?.cancel();
  throw new OssicleError("NETWORK", `Cannot fetch ${name}: the server answered ${response.status}.`);
}
