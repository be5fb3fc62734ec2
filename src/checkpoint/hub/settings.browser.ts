export const ENDPOINT = "https://huggingface.co";

/** The name of the `Cache` that holds the models. */
export function cacheFolder(): string {
  return "ossicle-models";
}
