import { addressOf } from "../core/files.browser.js";
import type { OpenFeed } from "./feed.js";
import { fetchFeed } from "./fetch-feed.js";

export async function openFile(location: string | URL, _content: string, signal?: AbortSignal): Promise<OpenFeed> {
  return fetchFeed(addressOf(location), signal);
}
