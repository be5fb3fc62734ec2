import { randomUUID } from "node:crypto";
import type { Stats } from "node:fs";
import { mkdir, rename, rm, stat } from "node:fs/promises";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { getSystemErrorMap } from "node:util";
import { invalidArgument, messageOf, OssicleError } from "./errors.js";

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

/**
 * Has `write` fill a file under another name, and then renames it, so that a file under its own name is always whole.
 */
export function writeWhole(path: string, write: (partial: string) => Promise<void>): Promise<void> {
  const partial = join(dirname(path), `.${randomUUID()}.incomplete`);
  return onFile("write", path, async () => {
    await mkdir(dirname(path), { recursive: true });
    try {
      await write(partial);
      await rename(partial, path);
    } finally {
      await rm(partial, { force: true });
    }
  });
}

/** Whether a file name is one that `writeWhole` uses until it is done. */
export function isIncomplete(name: string): boolean {
  return /^\.[0-9a-f-]{36}\.incomplete$/.test(name);
}

/** `undefined` if nothing is at the path. */
export function statIfPresent(path: string): Promise<Stats | undefined> {
  return onFile("read", path, () => stat(path).catch(ifAbsent));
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
