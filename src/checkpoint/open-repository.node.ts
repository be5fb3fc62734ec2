import { join } from "node:path";
import { OssicleError } from "../core/errors.js";
import { exactStats, onFile, pathOf, realPath, statIfPresent } from "../core/files.node.js";
import type { TaskContext } from "../core/task-context.js";
import { HubRepository } from "./hub/hub-repository.node.js";
import { HUB_NAME } from "./hub/name.js";
import { findLocalFile } from "./local-file.node.js";
import type { Repository, StoredFile } from "./repository.js";

/** A folder if `model` names one, and otherwise a repository on the hub. */
export async function openRepository(model: string, context: TaskContext): Promise<Repository> {
  const path = localPathOf(model);
  const stats = await statIfPresent(path);
  if (stats?.isDirectory()) return folderRepository(path);
  if (!stats && HUB_NAME.test(model)) return new HubRepository(model, context);
  const problem = stats
    ? "is a file; give the folder that holds config.json"
    : "is neither a folder nor a hub name (owner/model)";
  throw new OssicleError("MODEL_NOT_FOUND", `The model "${model}" ${problem}.`);
}

/** Where a model would be, if it is a folder. */
export function localPathOf(model: string): string {
  return model.startsWith("file:") ? pathOf(new URL(model)) : model;
}

function folderRepository(folder: string): Repository {
  const stamps = new Map<string, string>();
  async function stampOf(fileName: string): Promise<string> {
    const stats = await exactStats(join(folder, fileName));
    return stats ? `${stats.ino} ${stats.size} ${stats.mtimeNs} ${stats.ctimeNs}` : "";
  }
  async function find(fileName: string): Promise<StoredFile | undefined> {
    if (!stamps.has(fileName)) stamps.set(fileName, await stampOf(fileName));
    return findLocalFile(join(folder, fileName));
  }
  return {
    name: folder,
    identify: () => onFile("read", folder, () => realPath(folder)),
    find,
    preview: find,
    isCached: async (fileName) => (await find(fileName)) !== undefined,
    hasChanged: async () =>
      (await Promise.all(Array.from(stamps, async ([name, stamp]) => stamp !== (await stampOf(name))))).includes(true),
    missingFileError: (fileName) =>
      new OssicleError("MODEL_NOT_FOUND", `The model folder ${folder} has no ${fileName}.`),
  };
}
