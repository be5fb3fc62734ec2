import { lookup } from "node:dns/promises";
import { once, setMaxListeners } from "node:events";
import { IncomingMessage, type Server } from "node:http";
import { type AddressInfo, isIPv6 } from "node:net";
import { createAdaptorServer } from "@hono/node-server";
import { WebSocketServer } from "ws";
import { messageOf, OssicleError } from "../core/errors.js";
import { Admission } from "./admission.js";
import { createApp } from "./app.js";
import { isLoopback } from "./guards.js";
import { Metrics } from "./metrics.js";
import type { ServerSettings } from "./options.js";
import type { ServedModels } from "./served-models.js";

/** In milliseconds. An idle connection outlasts a load balancer's 60 s, so that the balancer is the one to close it. */
const TIMEOUTS = { keepAliveTimeout: 75_000, headersTimeout: 60_000, requestTimeout: 3_600_000 };
/** OpenAI takes 15 MiB of audio in one event. */
const MAX_MESSAGE_BYTES = 21 * 2 ** 20;

/**
 * Node gives every request with an Upgrade header to the WebSocket handler, and Java's client offers h2c by default.
 * Node 20 has no option for that, but reads this flag.
 */
class WebSocketOnlyMessage extends IncomingMessage {
  declare private mayUpgrade: boolean;

  get upgrade(): boolean {
    return this.mayUpgrade && this.headers.upgrade?.toLowerCase() === "websocket";
  }

  set upgrade(value: boolean) {
    this.mayUpgrade = value;
  }
}

export interface RunningServer {
  readonly url: string;
  /** Resolves once it has stopped, and all that was running has finished. */
  readonly closed: Promise<void>;
}

/** The address that a host's name stands for, if the server may listen there. */
export async function addressFor({ host, apiKey }: ServerSettings): Promise<string> {
  const { address } = await lookup(host).catch((error) => {
    throw new OssicleError("INVALID_ARGUMENT", `Cannot listen on ${host}: ${messageOf(error)}.`);
  });
  if (apiKey !== undefined || isLoopback(address)) return address;
  const problem = `Other machines could reach ${host}, so it needs a key`;
  throw new OssicleError("INVALID_ARGUMENT", `${problem}. Set OSSICLE_API_KEY, or pass --api-key.`);
}

/** Serves until `stopping` aborts. */
export async function startServer(
  settings: ServerSettings,
  models: ServedModels,
  stopping: AbortSignal,
  onFault: (error: unknown) => void,
): Promise<RunningServer> {
  const address = await addressFor(settings);
  const requests = new Admission("requests", settings.maxRequests, stopping);
  const sessions = new Admission("live sessions", settings.maxSessions, stopping);
  const app = createApp({ settings, models, metrics: new Metrics(), requests, sessions, stopping, onFault });
  // By default the first subprotocol would be echoed, and that may be the key.
  const handleProtocols = (offered: Set<string>): string | false => offered.has("realtime") && "realtime";
  const websocket = { server: new WebSocketServer({ noServer: true, maxPayload: MAX_MESSAGE_BYTES, handleProtocols }) };
  const server = createAdaptorServer({
    fetch: app.fetch,
    serverOptions: { ...TIMEOUTS, IncomingMessage: WebSocketOnlyMessage },
    websocket,
  }) as Server;
  setMaxListeners(0, stopping);
  await once(server.listen(settings.port, address), "listening").catch((error) => {
    throw new OssicleError(
      "NETWORK",
      `Cannot listen on port ${settings.port}: ${messageOf(error)}. Pass another --port.`,
    );
  });

  async function close(): Promise<void> {
    if (!stopping.aborted) await once(stopping, "abort");
    server.close();
    await Promise.all([requests.whenIdle(), sessions.whenIdle()]);
    server.closeAllConnections();
  }
  const { port } = server.address() as AddressInfo;
  return { url: `http://${isIPv6(address) ? `[${address}]` : address}:${port}`, closed: close() };
}
