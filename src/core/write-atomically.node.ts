/** Atomic file writes: a file under its final name is never partial. */
import { createHash, randomUUID } from "node:crypto";
import { mkdir, readdir, rename, rm } from "node:fs/promises";
import { hostname } from "node:os";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { onFile, statIfPresent, systemPath } from "./files.node.js";

const HOST = createHash("sha256").update(hostname()).digest("hex").slice(0, 8);
const INCOMPLETE = /^\.(?:(?<host>\w{8})\.(?<pid>\d+)\.)?[0-9a-f-]{36}\.incomplete$/;
/** A process on another machine that has not written for this long is assumed dead. */
const ABANDONED_AFTER_MS = 3_600_000;
/** Windows refuses a rename while a virus scanner or an indexer has the file open. */
const BUSY = { codes: ["EPERM", "EACCES", "EBUSY"], firstPauseMs: 20, lastPauseMs: 5120 };

/** Has `write` fill a temporary file, and then renames it. */
export function writeAtomically(path: string, write: (partial: string | Buffer) => Promise<void>): Promise<void> {
  const partial = join(dirname(path), `.${HOST}.${process.pid}.${randomUUID()}.incomplete`);
  return onFile("write", path, async () => {
    await mkdir(systemPath(dirname(path)), { recursive: true });
    try {
      await write(systemPath(partial));
      await moveFile(partial, path);
    } finally {
      await rm(systemPath(partial), { force: true });
    }
  });
}

export async function moveFile(from: string, to: string): Promise<void> {
  for (let pauseMs = BUSY.firstPauseMs; ; pauseMs *= 2) {
    try {
      return await rename(systemPath(from), systemPath(to));
    } catch (error) {
      if (pauseMs > BUSY.lastPauseMs || !BUSY.codes.includes(Object(error).code)) throw error;
      await sleep(pauseMs);
    }
  }
}

/** Whether a file name is one that `writeAtomically` uses until it is done. */
export function isIncomplete(name: string): boolean {
  return INCOMPLETE.test(name);
}

/** Removes the temporary files of killed processes from a folder that others may be writing to. */
export async function removeAbandoned(folder: string): Promise<void> {
  for (const name of (await readdir(folder)).filter(isIncomplete)) {
    const [path, { host, pid } = { host: "", pid: "" }] = [join(folder, name), INCOMPLETE.exec(name)?.groups];
    const age = Date.now() - ((await statIfPresent(path))?.mtimeMs ?? 0);
    if (age > ABANDONED_AFTER_MS || (host === HOST && !isRunning(Number(pid)))) await rm(path, { force: true });
  }
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return Object(error).code === "EPERM";
  }
}
