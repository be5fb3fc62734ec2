import { open, stat } from "node:fs/promises";
import { ifAbsent, onFile } from "../core/files.node.js";
import { damaged, type StoredFile } from "./repository.js";

/** Node refuses a read of 2 GiB or more. */
const MOST_BYTES_PER_READ = 2 ** 30;

export async function findLocalFile(path: string): Promise<StoredFile | undefined> {
  const stats = await onFile("read", path, () => stat(path).catch(ifAbsent));
  return (
    stats && {
      name: path,
      size: stats.size,
      read: (target, position) => onFile("read", path, () => fill(path, target, position)),
    }
  );
}

async function fill(path: string, target: Uint8Array, position: number): Promise<void> {
  await using file = await open(path);
  for (let done = 0; done < target.length; ) {
    const length = Math.min(target.length - done, MOST_BYTES_PER_READ);
    const { bytesRead } = await file.read(target, done, length, position + done);
    if (bytesRead === 0) throw damaged({ name: path }, "it became shorter while it was read");
    done += bytesRead;
  }
}
