import { existsSync, type PathLike } from "node:fs";
import { link, readFile, realpath, symlink, writeFile } from "node:fs/promises";
import { dirname, join, relative } from "node:path";
import { ifAbsent, onFile } from "../../core/files.node.js";
import { moveFile, removeAbandoned, writeAtomically } from "../../core/write-atomically.node.js";
import { findLocalFile } from "../local-file.node.js";
import type { StoredFile } from "../repository.js";
import { cacheFolder } from "./settings.node.js";

export const COMMIT = /^[0-9a-f]{40}$/;

/**
 * One model's folder in the cache that Python's huggingface_hub also uses:
 *
 *     refs/<revision>              the commit in use for a branch or a tag
 *     blobs/<etag>                 each file's content
 *     snapshots/<commit>/<file>    a link to its blob
 *     .no_exist/<commit>/<file>    marks a file that the commit lacks
 */
export class HubCache {
  readonly folder: string;

  constructor(model: string) {
    this.folder = join(cacheFolder(), `models--${model.replace("/", "--")}`);
  }

  async commitOf(revision: string): Promise<string | undefined> {
    if (COMMIT.test(revision)) return revision;
    const path = join(this.folder, "refs", revision);
    const commit = (await onFile("read", path, () => readFile(path, "utf8").catch(ifAbsent)))?.trim();
    return commit && COMMIT.test(commit) ? commit : undefined;
  }

  setCommit(revision: string, commit: string): Promise<void> {
    return writeAtomically(join(this.folder, "refs", revision), (partial) => writeFile(partial, commit));
  }

  async find(commit: string, fileName: string): Promise<StoredFile | undefined> {
    const file = await findLocalFile(this.pathOf(commit, fileName));
    return file && { ...file, remedy: `Delete ${await realpath(file.name)} to download it again` };
  }

  private pathOf(commit: string, fileName: string): string {
    return join(this.folder, "snapshots", commit, fileName);
  }

  isKnownAbsent(commit: string, fileName: string): boolean {
    return existsSync(join(this.folder, ".no_exist", commit, fileName));
  }

  /** The marker only saves a request, so a read-only cache is not an error. */
  async markAbsent(commit: string, fileName: string): Promise<void> {
    await writeAtomically(join(this.folder, ".no_exist", commit, fileName), (partial) => writeFile(partial, "")).catch(
      () => {},
    );
  }

  /** Adds a file to a snapshot. `download` runs only if no other commit has the same content. */
  async add(
    commit: string,
    fileName: string,
    etag: string,
    download: (path: PathLike) => Promise<void>,
  ): Promise<void> {
    const blob = join(this.folder, "blobs", etag);
    if (!existsSync(blob)) await writeAtomically(blob, download);
    const path = this.pathOf(commit, fileName);
    // Windows gives most users no right to make symbolic links, and exFAT has no links at all.
    await writeAtomically(path, (partial) =>
      symlink(relative(dirname(path), blob), partial)
        .catch(() => link(blob, partial))
        .catch(() => moveFile(blob, String(partial))),
    );
  }

  /** Removes what killed downloads left behind, unless the cache is read-only. */
  async removePartialFiles(): Promise<void> {
    await removeAbandoned(join(this.folder, "blobs")).catch(() => {});
  }
}
