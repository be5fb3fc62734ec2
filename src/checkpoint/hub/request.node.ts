/** One request to the hub, with its token and its retries. */
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf, networkError, OssicleError } from "../../core/errors.js";
import { throwIfCancelled } from "../../core/task-context.js";
import { Unreachable } from "../repository.js";
import { fetchThroughProxy } from "./proxy.node.js";
import { accessTokenFor, patienceSeconds } from "./settings.node.js";

export const MAX_RETRIES = 4;
const FIRST_PAUSE_SECONDS = 0.5;
const MAX_PAUSE_SECONDS = 60;
/** A server was there, and hung up or fell silent. */
const DROPPED = ["ECONNRESET", "UND_ERR_SOCKET", "UND_ERR_HEADERS_TIMEOUT"];

class Stalled extends Error {}

export interface Retrying {
  readonly signal?: AbortSignal;
  /** Told how long the wait before the next try is. */
  onWait(seconds: number): void;
}

interface Asking {
  readonly method?: string;
  readonly redirect?: RequestRedirect;
  readonly headers?: Record<string, string>;
}

/**
 * Gives a response below 400, or a 404. The token goes to the hub alone; `fetch` drops it when redirected elsewhere.
 */
export async function request(model: string, url: URL, asking: Asking, retrying: Retrying): Promise<Response> {
  const { signal } = retrying;
  const patience = patienceSeconds();
  const send = await fetchThroughProxy(url);
  let token = await accessTokenFor(url);
  for (let retries = 0; ; retries++) {
    const headers = {
      ...asking.headers,
      "accept-encoding": "identity",
      ...(token && { authorization: `Bearer ${token}` }),
    };
    const mayRetry = retries < MAX_RETRIES;
    const response = await fetchUnlessStalled(send, url, { ...asking, headers, signal }, patience).catch((error) => {
      throwIfCancelled(signal);
      if (mayRetry && (error instanceof Stalled || DROPPED.includes(error.cause?.code))) return undefined;
      throw new Unreachable(
        "NETWORK",
        `Cannot download ${model}: ${url.origin} cannot be reached (${messageOf(error)}). Check the connection, or give a model folder.`,
      );
    });
    if (response && (response.status < 400 || response.status === 404)) return response;
    await response?.body?.cancel();
    // A token that has expired is refused also for a model that needs none.
    if (response?.status === 401 && token) {
      token = "";
      continue;
    }
    if (response && !(mayRetry && mayPass(response.status))) throw refusal(model, response.status);
    await pause(retries, retrying, response && askedWait(response));
  }
}

/** `fetch` would wait five minutes for each byte. */
async function fetchUnlessStalled(send: typeof fetch, url: URL, init: RequestInit, seconds: number): Promise<Response> {
  const stall = new AbortController();
  const timer = setTimeout(() => stall.abort(new Stalled(`nothing came for ${seconds} s`)), 1000 * seconds).unref();
  const signal = init.signal ? AbortSignal.any([init.signal, stall.signal]) : stall.signal;
  const { body, status, headers } = await send(url, { ...init, signal });
  timer.refresh();
  const watch = new TransformStream({
    transform(bytes, stream) {
      timer.refresh();
      stream.enqueue(bytes);
    },
    flush: () => clearTimeout(timer),
  });
  return new Response(body?.pipeThrough(watch), { status, headers });
}

/** In seconds. Retry-After holds those or a date. RateLimit has them as `t`, also when the limit is not the cause. */
function askedWait({ status, headers }: Response): number | undefined {
  const limit = status === 429 ? headers.get("ratelimit") : null;
  const asked = headers.get("retry-after") ?? /;\s*t=(\d+)/.exec(limit ?? "")?.[1] ?? "";
  const seconds = /^[\d.]+$/.test(asked) ? Number(asked) : (Date.parse(asked) - Date.now()) / 1000;
  return seconds >= 0 ? seconds : undefined;
}

/** Waits as long as a server has asked, and otherwise twice as long as the time before. */
export async function pause(retries: number, { signal, onWait }: Retrying, askedSeconds?: number): Promise<void> {
  const seconds = Math.min(askedSeconds ?? FIRST_PAUSE_SECONDS * 2 ** retries, MAX_PAUSE_SECONDS);
  onWait(seconds);
  await sleep(1000 * seconds, undefined, { signal }).catch(() => throwIfCancelled(signal));
}

const mayPass = (status: number): boolean => status === 408 || status === 429 || status >= 500;

function refusal(model: string, status: number): OssicleError {
  if (status !== 401 && status !== 403) return networkError(model, `the hub answered ${status}. Try again later`);
  return new OssicleError(
    "MODEL_NOT_FOUND",
    `Found no folder and no open model named "${model}" (the hub answered ${status}). ` +
      "Check the name; for a private or gated model, set HF_TOKEN to a token that has access and has not expired.",
  );
}
