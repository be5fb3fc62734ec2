import { isUtf8 } from "node:buffer";
import type { BigIntStats, Stats } from "node:fs";
import { realpath, stat } from "node:fs/promises";
import { fileURLToPath } from "node:url";
import { getSystemErrorMap } from "node:util";
import { invalidArgument, messageOf, OssicleError } from "./errors.js";

const [ESCAPED_BYTES, ESCAPED_BYTE] = [0xdc00, /[\udc80-\udcff]/u];

/** Whether a file operation failed because nothing is at the path. */
function isAbsent(error: unknown): boolean {
  return ["ENOENT", "ENOTDIR"].includes((error as NodeJS.ErrnoException).code ?? "");
}

/** For `.catch`: gives `undefined` where nothing is at the path. */
export function ifAbsent(error: unknown): undefined {
  if (isAbsent(error)) return undefined;
  throw error;
}

/** Runs file operations, and turns the system's error into one that reads "Cannot <action> <path>: <reason>." */
export async function onFile<Result>(action: string, path: string, work: () => Promise<Result>): Promise<Result> {
  try {
    return await work();
  } catch (cause) {
    if (cause instanceof OssicleError) throw cause;
    const reason = getSystemErrorMap().get((cause as NodeJS.ErrnoException).errno ?? 0)?.[1] ?? messageOf(cause);
    const code = isAbsent(cause) ? "FILE_NOT_FOUND" : "FILE_ACCESS";
    throw new OssicleError(code, `Cannot ${action} ${path}: ${reason}.`, { cause });
  }
}

/** `undefined` if nothing is at the path. */
export function statIfPresent(path: string): Promise<Stats | undefined> {
  return onFile("read", path, () => stat(systemPath(path)).catch(ifAbsent));
}

/** With all 64 bits of the inode's number, and times in nanoseconds. */
export function exactStats(path: string): Promise<BigIntStats | undefined> {
  return stat(systemPath(path), { bigint: true }).catch(() => undefined);
}

/** With symbolic links resolved. */
export async function realPath(path: string): Promise<string> {
  return pathFromBytes(await realpath(systemPath(path), "buffer"));
}

/** Python's surrogateescape: a Linux name is any bytes, and lone surrogates encode those of one that is not UTF-8. */
export function pathFromBytes(bytes: Buffer): string {
  if (isUtf8(bytes)) return bytes.toString();
  return String.fromCharCode(...Array.from(bytes, (byte) => (byte < 0x80 ? byte : ESCAPED_BYTES + byte)));
}

/** What to give the system for a path that may come from `pathFromBytes`. */
export function systemPath(path: string): string | Buffer {
  if (!ESCAPED_BYTE.test(path) || process.platform === "win32") return path;
  const bytesOf = (character: string): Buffer =>
    ESCAPED_BYTE.test(character) ? Buffer.of(character.charCodeAt(0) - ESCAPED_BYTES) : Buffer.from(character);
  return Buffer.concat(Array.from(path, bytesOf));
}

export function pathOf(location: string | URL): string {
  if (typeof location === "string") return location;
  if (!(location instanceof URL)) throw invalidArgument("A file", "a path or a URL", location);
  try {
    return fileURLToPath(location);
  } catch {
    throw invalidArgument("A file's URL", "one of a local path", String(location));
  }
}
