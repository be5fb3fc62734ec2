import type { Dispatcher } from "undici";
import { proxies } from "./settings.node.js";

const agents = new Map<string, Dispatcher>();

/** Node's own `fetch` ignores the proxy variables. undici is slow to load, so it is imported only if one is set. */
export async function fetchThroughProxy({ protocol }: URL): Promise<typeof fetch> {
  const settings = proxies();
  if (!settings?.[protocol === "https:" ? "httpsProxy" : "httpProxy"]) return fetch;
  const undici = await import("undici");
  const key = JSON.stringify(settings);
  const dispatcher = agents.get(key) ?? new undici.EnvHttpProxyAgent({ ...settings, proxyTunnel: false });
  agents.set(key, dispatcher);
  return ((url: URL, init: object) => undici.fetch(url, { ...init, dispatcher })) as unknown as typeof fetch;
}
