import { join } from "node:path";
import { OssicleError } from "../core/errors.js";
import { pathOf, statIfPresent } from "../core/files.node.js";
import type { Supervision } from "../core/supervision.js";
import { HubRepository } from "./hub/hub-repository.node.js";
import { HUB_NAME } from "./hub/name.js";
import { findLocalFile } from "./local-file.node.js";
import type { Repository } from "./repository.js";

/** A folder if `model` names one, and otherwise a repository on the hub. */
export async function openRepository(model: string, supervision: Supervision): Promise<Repository> {
  const path = localPathOf(model);
  const stats = await statIfPresent(path);
  if (stats?.isDirectory()) return folderRepository(path);
  if (!stats && HUB_NAME.test(model)) return new HubRepository(model, supervision);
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
  return {
    name: folder,
    find: (fileName) => findLocalFile(join(folder, fileName)),
    lacks: (fileName) => new OssicleError("MODEL_NOT_FOUND", `The model folder ${folder} has no ${fileName}.`),
  };
}
