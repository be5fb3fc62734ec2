import { type Parsed, positiveNumber, text, wholeNumber } from "../core/options.js";

export const SERVER_OPTIONS = {
  host: text(
    "address",
    "where to listen; any but loopback needs a key (default: 127.0.0.1)",
    "a name or an address",
    Boolean,
  ),
  port: wholeNumber(0, 65_535, "the port, or 0 for any that is free (default: 8000)"),
  apiKey: text(
    "key",
    "what clients must send as a bearer token (default: OSSICLE_API_KEY)",
    "visible ASCII characters",
    (key) => /^[!-~]+$/.test(key),
  ),
  maxUploadMb: positiveNumber("the largest upload, in megabytes (default: 500)"),
  maxSeconds: positiveNumber("the longest recording or live session (default: 14400)"),
  idleSeconds: wholeNumber(1, 86_400, "how long a client may send or read nothing (default: 60)"),
  maxRequests: wholeNumber(1, 10_000, "how many requests may upload, wait or run at once (default: 64)"),
  maxSessions: wholeNumber(0, 10_000, "how many live sessions may be open (default: 8)"),
};

export const DEFAULT_SETTINGS = {
  host: "127.0.0.1",
  port: 8000,
  maxUploadMb: 500,
  maxSeconds: 14_400,
  idleSeconds: 60,
  maxRequests: 64,
  maxSessions: 8,
  /** The origins of the web pages that may use the server, or "*". */
  allowOrigin: [] as readonly string[],
};

export type ServerSettings = typeof DEFAULT_SETTINGS & Pick<Parsed<typeof SERVER_OPTIONS>, "apiKey">;
