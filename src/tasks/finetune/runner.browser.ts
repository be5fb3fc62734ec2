/** Training reads a dataset and writes a folder, so none of its code goes into a browser's engine. */
import { noFileSystem } from "../../core/files.browser.js";
import type { FinetuneJob, Finetuning, TrainingContext } from "./types.js";

export async function runFinetuning({ dataset }: FinetuneJob, _context: TrainingContext): Promise<Finetuning> {
  throw noFileSystem(`fine-tune on ${dataset}`);
}
