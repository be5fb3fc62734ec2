/** Who may use the server. */
import { createHash, timingSafeEqual } from "node:crypto";
import { BlockList, isIPv6 } from "node:net";
import type { MiddlewareHandler } from "hono";
import { ApiError } from "./errors.js";
import type { ServerSettings } from "./options.js";

/** A browser cannot set a WebSocket's headers, so OpenAI's client sends the key as a subprotocol. */
const KEY_PROTOCOL = /(?:^|,)\s*openai-insecure-api-key\.([^,\s]+)/;

const LOOPBACK = new BlockList();
LOOPBACK.addSubnet("127.0.0.0", 8);
LOOPBACK.addAddress("::1", "ipv6");

export const isLoopback = (address: string): boolean => LOOPBACK.check(address, isIPv6(address) ? "ipv6" : "ipv4");

/** CORS alone would only hide the answer: a form post or a WebSocket would still run. */
export function checkOrigin({ allowOrigin }: ServerSettings): MiddlewareHandler {
  return (context, next) => {
    const origin = context.req.header("origin");
    if (origin === undefined || allowOrigin.includes(origin) || allowOrigin.includes("*")) return next();
    const message = "Web pages of this origin may not use the server. Start it with --allow-origin.";
    throw new ApiError(403, "origin_not_allowed", message);
  };
}

/** Without a key, a request must be addressed to this machine, which stops DNS rebinding and an open proxy. */
export function checkClient({ apiKey, host }: ServerSettings): MiddlewareHandler {
  const digest = (key: string): Buffer => createHash("sha256").update(key).digest();
  return (context, next) => {
    const { req: request } = context;
    if (apiKey === undefined) {
      const name = new URL(request.url).hostname.replace(/^\[(.*)\]$/, "$1");
      if (name === "localhost" || name === host.toLowerCase() || isLoopback(name)) return next();
      const message = "This server has no key, so it answers only to localhost. Start it with --api-key.";
      throw new ApiError(403, "host_not_allowed", message);
    }
    const [, key = ""] =
      /^Bearer +(.*)/i.exec(request.header("authorization") ?? "") ??
      KEY_PROTOCOL.exec(request.header("sec-websocket-protocol") ?? "") ??
      [];
    if (timingSafeEqual(digest(key), digest(apiKey))) return next();
    context.header("www-authenticate", "Bearer");
    throw new ApiError(401, "invalid_api_key", 'The key is missing or wrong. Send it as "Authorization: Bearer KEY".');
  };
}
