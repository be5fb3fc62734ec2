import { type BigIntStats, fstatSync } from "node:fs";
import { access, chmod, constants, writeFile } from "node:fs/promises";
import { dirname, resolve } from "node:path";
import { OssicleError } from "../core/errors.js";
import { exactStats, onFile, realPath, statIfPresent, systemPath } from "../core/files.node.js";
import { writeAtomically } from "../core/write-atomically.node.js";

/** Writes results atomically, never over an input, and over another file only with `overwrite`. */
export class OutputFiles {
  /** On a case-insensitive file system, two output names may be one file. */
  private readonly written = new Set<string>();

  private constructor(
    private readonly inputs: ReadonlySet<string | undefined>,
    private readonly overwrite: boolean,
  ) {}

  static async protecting(inputs: readonly string[], overwrite = false): Promise<OutputFiles> {
    // Standard input may be a file too.
    const identities = [inodeOf(fstatSync(0, { bigint: true })), ...(await Promise.all(inputs.map(identityOf)))];
    return new OutputFiles(new Set(identities.filter(Boolean)), overwrite);
  }

  /** Whether writing to `path` would replace a file. */
  async wouldReplace(path: string): Promise<boolean> {
    return Boolean((await statIfPresent(path))?.isFile());
  }

  /** Throws if `path` could not be written, so that no work is done for a result that would be lost. */
  async check(path: string): Promise<void> {
    const existing = await statIfPresent(path);
    if (existing?.isDirectory()) throw new OssicleError("FILE_ACCESS", `Cannot write ${path}: it is a folder.`);
    if (existing && !existing.isFile()) return;
    const identity = existing && (await identityOf(path));
    if (identity && this.inputs.has(identity))
      throw new OssicleError("FILE_ACCESS", `${path} is an input, and is never replaced. Write to another path.`);
    if (identity && this.written.has(identity))
      throw new OssicleError("FILE_ACCESS", `${path} has just been written under another name. Rename its input.`);
    if (existing && !this.overwrite)
      throw new OssicleError("FILE_EXISTS", `${path} exists. Pass --overwrite to replace it.`);
    await onFile("write", path, () => checkFolder(dirname(resolve(path))));
  }

  async write(path: string, content: string | Uint8Array | AsyncIterable<string>): Promise<void> {
    await this.check(path);
    const existing = await statIfPresent(path);
    // An atomic rename would replace a pipe or a device with a regular file.
    if (existing && !existing.isFile()) return onFile("write", path, () => writeFile(systemPath(path), content));
    await writeAtomically(existing ? await realPath(path) : path, async (partial) => {
      await writeFile(partial, content, { flush: true, mode: existing?.mode });
      if (existing) await chmod(partial, existing.mode);
    });
    this.written.add((await identityOf(path)) ?? path);
  }
}

/** A missing folder will be created, so its nearest existing ancestor must be writable. */
async function checkFolder(folder: string): Promise<void> {
  const existing = await statIfPresent(folder);
  if (!existing && dirname(folder) !== folder) return checkFolder(dirname(folder));
  if (!existing?.isDirectory()) throw new Error(`${folder} is not a folder`);
  await access(systemPath(folder), constants.W_OK);
}

/** By device and inode, so that no link or other spelling of a path gets past. Some network drives have no inodes. */
async function identityOf(path: string): Promise<string | undefined> {
  const stats = await exactStats(path);
  return stats && (inodeOf(stats) ?? realPath(path));
}

const inodeOf = ({ dev, ino }: BigIntStats): string | undefined => (ino === 0n ? undefined : `${dev}:${ino}`);
