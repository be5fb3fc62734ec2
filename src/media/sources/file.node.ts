import { createReadStream } from "node:fs";
import { type FileHandle, open, stat } from "node:fs/promises";
import { resolve } from "node:path";
import { OssicleError } from "../../core/errors.js";
import { onFile, pathOf, systemPath } from "../../core/files.node.js";
import { type OpenByteSource, streamSource } from "./byte-source.js";

export function openFile(location: string | URL, content: string, _signal?: AbortSignal): Promise<OpenByteSource> {
  const name = pathOf(location);
  const path = systemPath(name);
  return onFile("read", name, async () => {
    const stats = await stat(path);
    if (stats.isDirectory()) {
      const code = content === "audio" ? "BAD_AUDIO" : "FILE_ACCESS";
      throw new OssicleError(code, `Expected a file with the ${content}, but ${name} is a folder.`);
    }
    if (!stats.isFile()) return streamSource(name, createReadStream(path));
    // A child process can be given only a path that is valid Unicode.
    return handleSource(await open(path), { name, size: stats.size, path: path === name ? resolve(name) : undefined });
  });
}

/** Disposing of it closes the file. */
export function handleSource(file: FileHandle, info: { name: string; size: number; path?: string }): OpenByteSource {
  return {
    info: { kind: "file", ...info },
    async read(start, end) {
      const bytes = new Uint8Array(end - start);
      const { bytesRead } = await onFile("read", info.name, () => file.read(bytes, 0, bytes.length, start));
      return bytes.subarray(0, bytesRead);
    },
    [Symbol.dispose]: () => void file.close(),
  };
}
