import { addressOf } from "../../core/files.browser.js";
import type { OpenByteSource } from "./byte-source.js";
import { fetchSource } from "./fetch.js";

export async function openFile(
  location: string | URL,
  _content: string,
  signal?: AbortSignal,
): Promise<OpenByteSource> {
  return fetchSource(addressOf(location), signal);
}
