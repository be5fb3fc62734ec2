import { splitHubName } from "./name.js";

export function hubFolderOf(model: string): URL {
  const { name, revision } = splitHubName(model);
  return new URL(`https://huggingface.co/${name}/resolve/${encodeURIComponent(revision)}/`);
}

/** The name of the `Cache` that holds the models. */
export function cacheFolder(): string {
  return "ossicle-models";
}
