import { OssicleError } from "../core/errors.js";
import type { TaskContext } from "../core/task-context.js";
import { HUB_NAME } from "./hub/name.js";
import { hubFolderOf } from "./hub/settings.browser.js";
import { WebRepository } from "./hub/web-repository.browser.js";
import type { Repository } from "./repository.js";

/** A repository on the hub, or the folder at an absolute URL. */
export async function openRepository(model: string, context: TaskContext): Promise<Repository> {
  if (HUB_NAME.test(model)) return new WebRepository(model, hubFolderOf(model), "hub", context);
  const folder = new URL(model);
  if (!/^https?:$/.test(folder.protocol)) {
    throw new OssicleError(
      "MODEL_NOT_FOUND",
      `The model "${model}" is neither a hub name (owner/model) nor the http or https URL of a folder.`,
    );
  }
  if (!folder.pathname.endsWith("/")) folder.pathname += "/";
  // A query string can hold a secret, which must not reach a log through a message.
  return new WebRepository(folder.origin + folder.pathname, folder, "folder", context);
}
