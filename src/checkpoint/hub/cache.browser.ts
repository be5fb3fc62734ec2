/** Model files in the Cache API: the content in chunks, then a record under the file's URL that commits them. */
import { messageOf } from "../../core/errors.js";
import { cacheFolder } from "./settings.browser.js";

export interface CachedFile {
  /** `undefined` records that the server has no such file. */
  readonly content: Blob | undefined;
  /** Changes when the server's file does. */
  readonly version: string;
}

interface FileRecord {
  readonly size: number | undefined;
  readonly version: string;
}

/** In a private window, Chromium refuses a single entry as large as most models. */
const PIECE_BYTES = 2 ** 26;

/** A page without HTTPS has no cache, and a private window may refuse one or fill it. The model must load anyway. */
async function inCache<Result>(work: (cache: Cache) => Promise<Result>): Promise<Result | undefined> {
  try {
    return await work(await caches.open(cacheFolder()));
  } catch (error) {
    console.warn(`Ossicle cannot use the browser's cache, and will download the model again: ${messageOf(error)}`);
    return undefined;
  }
}

export function readCached(url: string): Promise<CachedFile | undefined> {
  return inCache(async (cache) => {
    const record: FileRecord | undefined = await (await cache.match(url))?.json();
    if (!record) return undefined;
    const { size, version } = record;
    if (size === undefined) return { content: undefined, version };
    const pieces = startsOf(size).map(async (start) => (await cache.match(pieceUrl(url, start)))?.blob() ?? "");
    const content = new Blob(await Promise.all(pieces));
    return content.size === size ? { content, version } : undefined;
  });
}

export function writeCached(url: string, { content, version }: CachedFile): Promise<void> {
  return inCache(async (cache) => {
    await remove(cache, url);
    try {
      for (const start of startsOf(content?.size ?? 0))
        await cache.put(pieceUrl(url, start), new Response(content?.slice(start, start + PIECE_BYTES)));
      await cache.put(url, Response.json({ size: content?.size, version } satisfies FileRecord));
    } catch (error) {
      await remove(cache, url);
      throw error;
    }
  });
}

export function deleteCached(url: string): Promise<unknown> {
  return inCache((cache) => remove(cache, url));
}

/** The record and its pieces. */
const remove = (cache: Cache, url: string): Promise<boolean> => cache.delete(url, { ignoreSearch: true });
const pieceUrl = (url: string, start: number): string => `${url}?from=${start}`;
const startsOf = (size: number): number[] =>
  Array.from({ length: Math.ceil(size / PIECE_BYTES) }, (_, index) => index * PIECE_BYTES);
