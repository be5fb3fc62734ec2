/** Training reads a dataset and writes a folder, so none of its code goes into a browser's engine. */
import { noFileSystem } from "../../core/files.browser.js";
import type { Supervision } from "../../core/supervision.js";
import type { FinetuneJob, Finetuning } from "./types.js";

export async function runFinetuning({ dataset }: FinetuneJob, _supervision: Supervision): Promise<Finetuning> {
  throw noFileSystem(`fine-tune on ${dataset}`);
}
