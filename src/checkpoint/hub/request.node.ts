/** One request to the hub, with its token and its retries. */
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf, OssicleError } from "../../core/errors.js";
import { throwIfCancelled } from "../../core/supervision.js";
import { networkError } from "./network-error.js";
import { accessTokenFor } from "./settings.node.js";

/** No answer came at all, which is how a machine without a network looks. */
export class HubUnreachable extends OssicleError {}

export const MOST_RETRIES = 4;
const FIRST_PAUSE_SECONDS = 0.5;
const LONGEST_PAUSE_SECONDS = 60;
/** A server was there, and hung up. */
const DROPPED = ["ECONNRESET", "UND_ERR_SOCKET"];

interface Asking {
  readonly method?: string;
  readonly redirect?: RequestRedirect;
  readonly headers?: Record<string, string>;
  readonly signal?: AbortSignal;
}

/** Gives a response below 400, or a 404. The token goes to the hub alone; `fetch` drops it when redirected elsewhere. */
export async function request(model: string, url: URL, asking: Asking): Promise<Response> {
  const token = await accessTokenFor(url);
  const headers = {
    ...asking.headers,
    "accept-encoding": "identity",
    ...(token && { authorization: `Bearer ${token}` }),
  };
  for (let retries = 0; ; retries++) {
    const mayRetry = retries < MOST_RETRIES;
    const response = await fetch(url, { ...asking, headers }).catch((error) => {
      throwIfCancelled(asking.signal);
      if (mayRetry && DROPPED.includes(error.cause?.code)) return undefined;
      throw new HubUnreachable(
        "NETWORK",
        `Cannot download ${model}: ${url.origin} cannot be reached (${messageOf(error)}). Check the connection, or give a model folder.`,
      );
    });
    if (response && (response.status < 400 || response.status === 404)) return response;
    await response?.body?.cancel();
    if (response && !(mayRetry && mayPass(response.status))) throw refusal(model, response.status);
    await pause(retries, asking.signal, Number.parseFloat(response?.headers.get("retry-after") ?? ""));
  }
}

/** Waits as long as a server has asked, and otherwise twice as long as the time before. */
export async function pause(retries: number, signal?: AbortSignal, askedSeconds = Number.NaN): Promise<void> {
  const seconds = askedSeconds >= 0 ? askedSeconds : FIRST_PAUSE_SECONDS * 2 ** retries;
  await sleep(1000 * Math.min(seconds, LONGEST_PAUSE_SECONDS), undefined, { signal }).catch(() =>
    throwIfCancelled(signal),
  );
}

const mayPass = (status: number): boolean => status === 408 || status === 429 || status >= 500;

function refusal(model: string, status: number): OssicleError {
  if (status !== 401 && status !== 403) return networkError(model, `the hub answered ${status}. Try again later`);
  return new OssicleError(
    "MODEL_NOT_FOUND",
    `Found no folder and no open model named "${model}" (the hub answered ${status}). ` +
      "Check the name; for a private or gated model, set HF_TOKEN to a token that has access.",
  );
}
