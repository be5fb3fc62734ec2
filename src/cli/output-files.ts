import { fstatSync, type Stats } from "node:fs";
import { access, chmod, constants, realpath, stat, writeFile } from "node:fs/promises";
import { dirname, resolve } from "node:path";
import { OssicleError } from "../core/errors.js";
import { onFile, statIfPresent, writeWhole } from "../core/files.node.js";

/** Writes results whole or not at all, never over an input, and over another file only if allowed. */
export class OutputFiles {
  private constructor(
    /** By device and inode, so that no link or other spelling of a path gets past. */
    private readonly inputs: ReadonlySet<string>,
    private readonly overwrite: boolean,
  ) {}

  static async protecting(inputs: readonly string[], overwrite = false): Promise<OutputFiles> {
    const found = await Promise.all(inputs.map((input) => stat(input).catch(() => undefined)));
    // Standard input may be a file too.
    return new OutputFiles(
      new Set([fstatSync(0), ...found].filter((stats) => stats !== undefined).map(identity)),
      overwrite,
    );
  }

  /** Throws if `path` could not be written, so that no work is done for a result that would be lost. */
  async check(path: string): Promise<void> {
    const existing = await statIfPresent(path);
    if (existing?.isDirectory()) throw new OssicleError("FILE_ACCESS", `Cannot write ${path}: it is a folder.`);
    if (existing && !existing.isFile()) return;
    if (existing && this.inputs.has(identity(existing))) {
      throw new OssicleError("FILE_ACCESS", `${path} is an input, and is never replaced. Write to another path.`);
    }
    if (existing && !this.overwrite)
      throw new OssicleError("FILE_EXISTS", `${path} exists. Pass --overwrite to replace it.`);
    await onFile("write", path, () => checkFolder(dirname(resolve(path))));
  }

  async write(path: string, content: string | Uint8Array | AsyncIterable<string>): Promise<void> {
    await this.check(path);
    const existing = await statIfPresent(path);
    // Renaming would put a file in the place of a pipe or a device.
    if (existing && !existing.isFile()) return onFile("write", path, () => writeFile(path, content));
    await writeWhole(existing ? await realpath(path) : path, async (partial) => {
      await writeFile(partial, content, { flush: true, mode: existing?.mode });
      if (existing) await chmod(partial, existing.mode);
    });
  }
}

/** A folder that does not exist yet will be made in the nearest that does. */
async function checkFolder(folder: string): Promise<void> {
  const existing = await statIfPresent(folder);
  if (!existing) return checkFolder(dirname(folder));
  if (!existing.isDirectory()) throw new Error(`${folder} is not a folder`);
  await access(folder, constants.W_OK);
}

const identity = ({ dev, ino }: Stats): string => `${dev}:${ino}`;
