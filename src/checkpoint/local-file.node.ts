import { closeSync, openSync, read } from "node:fs";
import { writeFile } from "node:fs/promises";
import { promisify } from "node:util";
import { OssicleError } from "../core/errors.js";
import { onFile, pathOf, statIfPresent, systemPath } from "../core/files.node.js";
import { writeAtomically } from "../core/write-atomically.node.js";
import { damagedFileError, type StoredFile } from "./repository.js";

/** Node refuses a read of 2 GiB or more. */
const MAX_BYTES_PER_READ = 2 ** 30;

export async function findLocalFile(path: string): Promise<StoredFile | undefined> {
  const stats = await statIfPresent(path);
  if (!stats) return undefined;
  const stored: StoredFile = {
    name: path,
    size: stats.size,
    remedy: "Replace it with a good copy",
    read: (target, position) => onFile("read", path, () => fill(stored, target, position)),
  };
  return stored;
}

export async function openLocalFile(location: string | URL): Promise<StoredFile> {
  const path = pathOf(location);
  const file = await findLocalFile(path);
  if (file) return file;
  throw new OssicleError("FILE_NOT_FOUND", `Cannot read ${path}: no such file or directory.`);
}

export function writeLocalFile(location: string | URL, content: string | AsyncIterable<Uint8Array>): Promise<void> {
  return writeAtomically(pathOf(location), (partial) => writeFile(partial, content, { flush: true }));
}

async function fill(stored: StoredFile, target: Uint8Array, position: number): Promise<void> {
  // A model takes hundreds of reads, so open and close are synchronous and only the read uses libuv's thread pool.
  const file = openSync(systemPath(stored.name), "r");
  using _ = { [Symbol.dispose]: () => closeSync(file) };
  for (let done = 0; done < target.length; ) {
    const length = Math.min(target.length - done, MAX_BYTES_PER_READ);
    const { bytesRead } = await promisify(read)(file, target, done, length, position + done);
    if (bytesRead === 0) throw damagedFileError(stored, "it became shorter while it was read");
    done += bytesRead;
  }
}
