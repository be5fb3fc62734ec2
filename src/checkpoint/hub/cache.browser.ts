/** Model files in the Cache API, by URL. A file is put there only once all of it has come. */
import { messageOf } from "../../core/errors.js";
import { cacheFolder } from "./settings.browser.js";

export interface Copy {
  /** `undefined` records that the server has no such file. */
  readonly content: Blob | undefined;
  /** Changes when the server's file does. */
  readonly version: string;
}

const VERSION_HEADER = "x-version";

/** A page without HTTPS has no cache, and a private window may refuse one or fill it. The model must load anyway. */
async function inCache<Result>(work: (cache: Cache) => Promise<Result>): Promise<Result | undefined> {
  try {
    return await work(await caches.open(cacheFolder()));
  } catch (error) {
    console.warn(`Ossicle cannot use the browser's cache, and will download the model again: ${messageOf(error)}`);
    return undefined;
  }
}

export function findCopy(url: string): Promise<Copy | undefined> {
  return inCache(async (cache) => {
    const response = await cache.match(url);
    if (!response) return undefined;
    const version = response.headers.get(VERSION_HEADER) ?? "";
    return { content: response.ok ? await response.blob() : undefined, version };
  });
}

export function keepCopy(url: string, { content, version }: Copy): Promise<void> {
  const headers = { [VERSION_HEADER]: version };
  return inCache((cache) => cache.put(url, new Response(content, { status: content ? 200 : 404, headers })));
}

export function dropCopy(url: string): Promise<unknown> {
  return inCache((cache) => cache.delete(url));
}
