import { readdir, realpath, rm } from "node:fs/promises";
import { join } from "node:path";
import { writeLocalFile } from "../../checkpoint/local-file.node.js";
import { localPathOf } from "../../checkpoint/open-repository.node.js";
import { WEIGHTS_FILE } from "../../checkpoint/stored-weights.js";
import { saveSafetensors } from "../../checkpoint/tensor-files.js";
import { OssicleError } from "../../core/errors.js";
import { ifAbsent, isIncomplete, onFile, statIfPresent } from "../../core/files.node.js";
import { DESCRIPTION_FILES } from "../../models/wav2vec2/description.js";
import type { Trainable } from "../../models/wav2vec2/trainable.js";
import type { StateDict } from "../../nn/state.js";
import { type Checkpoint, findCheckpoint, findSavedEpoch, type Run, saveCheckpoint } from "./checkpoint.js";
import { plotTraining } from "./plot.js";
import type { EpochResult, FinetuneJob } from "./types.js";

/** Not a .safetensors name, which tools would take for more weights. */
const CHECKPOINT_FILE = "training.checkpoint";
export const PLOT_FILE = "training.svg";

const OWN_FILES = [WEIGHTS_FILE, CHECKPOINT_FILE, PLOT_FILE, ...DESCRIPTION_FILES];

/** Where a run keeps its best model, its checkpoint and its plot. Other files there are left alone. */
export class OutputFolder {
  constructor(private readonly path: string) {}

  /** Gives the checkpoint to carry on from, if any. Throws if the run would replace what it has no leave to. */
  async open({ resume, overwrite }: FinetuneJob): Promise<Checkpoint | undefined> {
    if ((await statIfPresent(this.path))?.isDirectory() === false) {
      throw new OssicleError("FILE_ACCESS", `Cannot write into ${this.path}: it is not a folder.`);
    }
    const taken = (await this.names()).filter((name) => OWN_FILES.includes(name));
    const checkpoint = resume ? await findCheckpoint(join(this.path, CHECKPOINT_FILE)) : undefined;
    if (checkpoint || overwrite || taken.length === 0) return checkpoint;
    const [what, choices] = taken.includes(CHECKPOINT_FILE)
      ? ["a training run", "Pass --resume or --overwrite"]
      : [taken[0], "Pass --overwrite"];
    throw new OssicleError("FILE_EXISTS", `${this.path} already holds ${what}. ${choices}, or choose another folder.`);
  }

  async checkIsNot(model: string): Promise<void> {
    const paths = [this.path, localPathOf(model)];
    const [own, other] = await Promise.all(
      paths.map((path) => onFile("read", path, () => realpath(path).catch(ifAbsent))),
    );
    if (own === undefined || own !== other) return;
    throw new OssicleError(
      "FILE_ACCESS",
      `${this.path} is the model to start from, and is never replaced. Choose another folder.`,
    );
  }

  /** Removes the files that a killed run had begun and, for a new run, those of the one that it replaces. */
  async tidy(isNewRun: boolean): Promise<void> {
    for (const name of await this.names()) {
      if (isIncomplete(name) || (isNewRun && OWN_FILES.includes(name))) await this.remove(name);
    }
  }

  /** The weights say which epoch they are, since a run can be killed between saving them and its checkpoint. */
  async saveModel({ weights, description }: Trainable, epoch: EpochResult): Promise<void> {
    for (const [name, content] of Object.entries(description)) {
      if (content) await writeLocalFile(join(this.path, name), `${JSON.stringify(content, undefined, 2)}\n`);
    }
    await saveSafetensors(weights, join(this.path, WEIGHTS_FILE), { metadata: { epoch: JSON.stringify(epoch) } });
  }

  savedEpoch(): Promise<EpochResult | undefined> {
    return findSavedEpoch(join(this.path, WEIGHTS_FILE));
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
