/** The environment variables of Python's huggingface_hub. */
import { readFile } from "node:fs/promises";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { invalidArgument, OssicleError } from "../../core/errors.js";

const HUGGING_FACE = "https://huggingface.co";

/** A mirror may have to fetch a file before it answers. */
const DEFAULT_TIMEOUT_SECONDS = 60;
/** The timeout of `fetch` itself. */
const MAX_TIMEOUT_SECONDS = 300;

const { env } = process;

const isOn = (value = ""): boolean => /^(1|on|yes|true)$/i.test(value);
const expanded = (path: string): string => resolve(path.replace(/^~(?=$|[/\\])/, homedir()));
const home = (): string => expanded(env.HF_HOME || join(env.XDG_CACHE_HOME || "~/.cache", "huggingface"));

export function cacheFolder(): string {
  return expanded(env.HF_HUB_CACHE || env.HUGGINGFACE_HUB_CACHE || join(home(), "hub"));
}

export function endpoint(): string {
  const url = (env.HF_ENDPOINT || HUGGING_FACE).replace(/\/+$/, "");
  if (/^https?:/.test(url) && URL.canParse(url)) return url;
  throw invalidArgument("HF_ENDPOINT", "an http or https URL", url);
}

export function isOffline(): boolean {
  return isOn(env.HF_HUB_OFFLINE || env.TRANSFORMERS_OFFLINE);
}

/** `undefined` if no proxy is set. */
export function proxies(): { httpProxy?: string; httpsProxy?: string; noProxy: string } | undefined {
  const [httpProxy, httpsProxy] = ["http", "https"].map((scheme) => {
    const name = [`${scheme}_proxy`, `${scheme.toUpperCase()}_PROXY`, "all_proxy", "ALL_PROXY"].find(
      (each) => env[each],
    );
    const url = name && env[name]?.replace(/^(?!\w+:\/\/)/, "http://");
    if (!url || URL.canParse(url)) return url;
    // Its value may hold a password.
    throw new OssicleError("INVALID_ARGUMENT", `${name} is not the URL of a proxy, such as http://proxy:3128.`);
  });
  return httpProxy || httpsProxy ? { httpProxy, httpsProxy, noProxy: env.no_proxy || env.NO_PROXY || "" } : undefined;
}

/** How long a connection may be idle. */
export function timeoutSeconds(): number {
  const seconds = Number(env.HF_HUB_DOWNLOAD_TIMEOUT || DEFAULT_TIMEOUT_SECONDS);
  if (seconds > 0) return Math.min(seconds, MAX_TIMEOUT_SECONDS);
  throw invalidArgument("HF_HUB_DOWNLOAD_TIMEOUT", "a number of seconds", env.HF_HUB_DOWNLOAD_TIMEOUT);
}

/** HF_TOKEN is meant for the hub in use. What `hf auth login` saved is meant for Hugging Face, and not for a mirror. */
export async function accessTokenFor({ origin }: URL): Promise<string> {
  if (origin !== new URL(endpoint()).origin || isOn(env.HF_HUB_DISABLE_IMPLICIT_TOKEN)) return "";
  const saved = (): Promise<string> =>
    readFile(expanded(env.HF_TOKEN_PATH || join(home(), "token")), "utf8").catch(() => "");
  const token = (env.HF_TOKEN || env.HUGGING_FACE_HUB_TOKEN || (origin === HUGGING_FACE ? await saved() : "")).trim();
  if (/^[!-~]*$/.test(token)) return token;
  throw new OssicleError("INVALID_ARGUMENT", "HF_TOKEN holds characters that no token has. Copy it again.");
}
