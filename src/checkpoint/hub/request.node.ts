/** One request to the hub, with its token and its retries. */
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf, networkError, OssicleError } from "../../core/errors.js";
import { throwIfCancelled } from "../../core/task-context.js";
import { Unreachable } from "../repository.js";
import { fetchThroughProxy } from "./proxy.node.js";
import { accessTokenFor, timeoutSeconds } from "./settings.node.js";

export const MAX_RETRIES = 4;
const INITIAL_BACKOFF_SECONDS = 0.5;
const MAX_BACKOFF_SECONDS = 60;
/** The connection was made, but then was reset or timed out. */
const DROPPED_CONNECTION_CODES = ["ECONNRESET", "UND_ERR_SOCKET", "UND_ERR_HEADERS_TIMEOUT"];

class IdleTimeout extends Error {}

export interface RetryOptions {
  readonly signal?: AbortSignal;
  /** Called with the delay before the next attempt. */
  onWait(seconds: number): void;
}

interface RequestOptions {
  readonly method?: string;
  readonly redirect?: RequestRedirect;
  readonly headers?: Record<string, string>;
}

/**
 * Gives a response below 400, or a 404. The token goes to the hub alone; `fetch` drops it when redirected elsewhere.
 */
export async function request(
  model: string,
  url: URL,
  options: RequestOptions,
  retryOptions: RetryOptions,
): Promise<Response> {
  const { signal } = retryOptions;
  const timeout = timeoutSeconds();
  const send = await fetchThroughProxy(url);
  let token = await accessTokenFor(url);
  for (let retries = 0; ; retries++) {
    const headers = {
      ...options.headers,
      "accept-encoding": "identity",
      ...(token && { authorization: `Bearer ${token}` }),
    };
    const mayRetry = retries < MAX_RETRIES;
    const response = await fetchWithIdleTimeout(send, url, { ...options, headers, signal }, timeout).catch((error) => {
      throwIfCancelled(signal);
      if (mayRetry && (error instanceof IdleTimeout || DROPPED_CONNECTION_CODES.includes(error.cause?.code)))
        return undefined;
      throw new Unreachable(
        "NETWORK",
        `Cannot download ${model}: ${url.origin} cannot be reached (${messageOf(error)}). Check the connection, or give a model folder.`,
      );
    });
    if (response && (response.status < 400 || response.status === 404)) return response;
    await response?.body?.cancel();
    // An expired token is rejected even for a public model, so retry without it.
    if (response?.status === 401 && token) {
      token = "";
      continue;
    }
    if (response && !(mayRetry && isRetryable(response.status))) throw httpError(model, response.status);
    await backOff(retries, retryOptions, response && retryAfterOf(response));
  }
}

/** Aborts after `seconds` without data. `fetch` alone would wait five minutes. */
async function fetchWithIdleTimeout(
  send: typeof fetch,
  url: URL,
  init: RequestInit,
  seconds: number,
): Promise<Response> {
  const idle = new AbortController();
  const timer = setTimeout(() => idle.abort(new IdleTimeout(`nothing came for ${seconds} s`)), 1000 * seconds).unref();
  const signal = init.signal ? AbortSignal.any([init.signal, idle.signal]) : idle.signal;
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

/** From Retry-After (seconds or a date), or from RateLimit's `t`, which counts only with a 429 as it is always sent. */
function retryAfterOf({ status, headers }: Response): number | undefined {
  const limit = status === 429 ? headers.get("ratelimit") : null;
  const value = headers.get("retry-after") ?? /;\s*t=(\d+)/.exec(limit ?? "")?.[1] ?? "";
  const seconds = /^[\d.]+$/.test(value) ? Number(value) : (Date.parse(value) - Date.now()) / 1000;
  return seconds >= 0 ? seconds : undefined;
}

/** Exponential backoff, unless the server has named a delay. */
export async function backOff(retries: number, { signal, onWait }: RetryOptions, retryAfter?: number): Promise<void> {
  const seconds = Math.min(retryAfter ?? INITIAL_BACKOFF_SECONDS * 2 ** retries, MAX_BACKOFF_SECONDS);
  onWait(seconds);
  await sleep(1000 * seconds, undefined, { signal }).catch(() => throwIfCancelled(signal));
}

const isRetryable = (status: number): boolean => status === 408 || status === 429 || status >= 500;

function httpError(model: string, status: number): OssicleError {
  if (status !== 401 && status !== 403) return networkError(model, `the hub answered ${status}. Try again later`);
  return new OssicleError(
    "MODEL_NOT_FOUND",
    `Found no folder and no open model named "${model}" (the hub answered ${status}). ` +
      "Check the name; for a private or gated model, set HF_TOKEN to a token that has access and has not expired.",
  );
}
