import { readdir, realpath, rm } from "node:fs/promises";
import { join } from "node:path";
import { writeLocalFile } from "../../checkpoint/local-file.node.js";
import { WEIGHTS_FILE } from "../../checkpoint/stored-weights.js";
import { saveSafetensors } from "../../checkpoint/tensor-files.js";
import { OssicleError } from "../../core/errors.js";
import { ifAbsent, isIncomplete, onFile, pathOf } from "../../core/files.node.js";
import { DESCRIPTION_FILES, type Trainable } from "../../models/wav2vec2/trainable.js";
import type { StateDict } from "../../nn/state.js";
import { type Checkpoint, findCheckpoint, type Run, saveCheckpoint } from "./checkpoint.js";
import { plotTraining } from "./plot.js";
import type { FinetuneJob } from "./types.js";

/** Not a .safetensors name, which tools would take for more weights. */
export const CHECKPOINT_FILE = "training.checkpoint";
export const PLOT_FILE = "training.svg";

const OWN_FILES = [WEIGHTS_FILE, CHECKPOINT_FILE, PLOT_FILE, ...DESCRIPTION_FILES];

/** Where a run keeps its best model, its checkpoint and its plot. Other files there are left alone. */
export class OutputFolder {
  constructor(private readonly path: string) {}

  /** Gives the checkpoint to carry on from, if any. Throws if the run would replace what it has no leave to. */
  async open({ resume, overwrite }: FinetuneJob): Promise<Checkpoint | undefined> {
    const taken = (await this.names()).filter((name) => OWN_FILES.includes(name));
    const checkpoint = resume ? await findCheckpoint(join(this.path, CHECKPOINT_FILE)) : undefined;
    if (checkpoint || overwrite || taken.length === 0) return checkpoint;
    const [what, choices] = taken.includes(CHECKPOINT_FILE)
      ? ["a training run", "Resume it, overwrite it"]
      : [taken[0], "Overwrite it"];
    throw new OssicleError("FILE_EXISTS", `${this.path} already holds ${what}. ${choices}, or choose another folder.`);
  }

  async checkIsNot(model: string): Promise<void> {
    const paths = [this.path, model.startsWith("file:") ? pathOf(new URL(model)) : model];
    const [own, other] = await Promise.all(
      paths.map((path) => onFile("read", path, () => realpath(path).catch(ifAbsent))),
    );
    if (own === undefined || own !== other) return;
    throw new OssicleError(
      "FILE_ACCESS",
      `${this.path} is the model to start from, and is never replaced. Choose another folder.`,
    );
  }

  /** Frees the space of files that a killed run had begun. */
  async tidy(): Promise<void> {
    for (const name of await this.names()) if (isIncomplete(name)) await this.remove(name);
  }

  async saveModel({ weights, description }: Trainable): Promise<void> {
    await saveSafetensors(weights, join(this.path, WEIGHTS_FILE));
    for (const name of DESCRIPTION_FILES) {
      const content = description[name];
      await (content
        ? writeLocalFile(join(this.path, name), `${JSON.stringify(content, undefined, 2)}\n`)
        : this.remove(name));
    }
  }

  async saveRun(run: Run, state: StateDict): Promise<void> {
    await saveCheckpoint(join(this.path, CHECKPOINT_FILE), run, state);
    await writeLocalFile(join(this.path, PLOT_FILE), plotTraining(run.losses, run.history));
  }

  private async names(): Promise<string[]> {
    return (await onFile("read", this.path, () => readdir(this.path).catch(ifAbsent))) ?? [];
  }

  private remove(name: string): Promise<void> {
    return onFile("write", this.path, () => rm(join(this.path, name), { force: true }));
  }
}
