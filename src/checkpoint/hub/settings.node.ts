/** The environment variables of Python's huggingface_hub, with the same defaults. */
import { readFile } from "node:fs/promises";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { invalidArgument } from "../../core/errors.js";

const { env } = process;

const expanded = (path: string): string => resolve(path.replace(/^~(?=$|[/\\])/, homedir()));
const home = (): string => expanded(env.HF_HOME || join(env.XDG_CACHE_HOME || "~/.cache", "huggingface"));

export function cacheFolder(): string {
  return expanded(env.HF_HUB_CACHE || env.HUGGINGFACE_HUB_CACHE || join(home(), "hub"));
}

export function endpoint(): string {
  const url = (env.HF_ENDPOINT || "https://huggingface.co").replace(/\/+$/, "");
  if (/^https?:/.test(url) && URL.canParse(url)) return url;
  throw invalidArgument("HF_ENDPOINT", "an http or https URL", url);
}

export function isOffline(): boolean {
  return /^(1|on|yes|true)$/i.test(env.HF_HUB_OFFLINE ?? "");
}

/** From HF_TOKEN, or else what `hf auth login` saved. */
export async function accessToken(): Promise<string> {
  const saved = (): Promise<string> =>
    readFile(expanded(env.HF_TOKEN_PATH || join(home(), "token")), "utf8").catch(() => "");
  return (env.HF_TOKEN || (await saved())).trim();
}
