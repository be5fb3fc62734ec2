import { addressOf, noFileSystem } from "../core/files.browser.js";
import { wrapReadErrors } from "../media/sources/byte-source.js";
import { fetchResponse } from "../media/sources/fetch.js";
import type { StoredFile } from "./repository.js";

/** A blob gives its bytes as a new array, so a large tensor is read in pieces. */
const MAX_BYTES_PER_READ = 2 ** 24;

export function blobFile(name: string, blob: Blob, remedy: string): StoredFile {
  async function read(target: Uint8Array, position: number): Promise<void> {
    for (let done = 0; done < target.length; done += MAX_BYTES_PER_READ) {
      const piece = blob.slice(position + done, position + Math.min(done + MAX_BYTES_PER_READ, target.length));
      target.set(new Uint8Array(await wrapReadErrors(name, () => piece.arrayBuffer())), done);
    }
  }
  return { name, size: blob.size, remedy, read };
}

export async function openLocalFile(location: string | URL): Promise<StoredFile> {
  const { name, response } = await fetchResponse(addressOf(location));
  return blobFile(name, await wrapReadErrors(name, () => response.blob()), "Replace it with a good copy");
}

export async function writeLocalFile(location: string | URL, _content: unknown): Promise<void> {
  throw noFileSystem(`write ${location}`);
}
