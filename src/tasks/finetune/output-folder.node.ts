import { copyFile, readdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { writeLocalFile } from "../../checkpoint/local-file.node.js";
import { localPathOf } from "../../checkpoint/open-repository.node.js";
import { saveSafetensors } from "../../checkpoint/tensor-files.js";
import { WEIGHTS_FILE } from "../../checkpoint/weight-files.js";
import { OssicleError } from "../../core/errors.js";
import { ifAbsent, onFile, realPath, statIfPresent } from "../../core/files.node.js";
import { isIncomplete, moveFile, writeAtomically } from "../../core/write-atomically.node.js";
import { DESCRIPTION_FILES, type Trainable } from "../../models/trainable.js";
import type { StateDict } from "../../nn/state.js";
import { type Checkpoint, findCheckpoint, findSavedEpoch, type Run, saveCheckpoint } from "./checkpoint.js";
import { plotTraining } from "./plot.js";
import type { EpochResult, FinetuneJob } from "./types.js";

/** Not a .safetensors name, which tools would take for more weights. */
const CHECKPOINT_FILE = "training.checkpoint";
export const PLOT_FILE = "training.svg";
/** Where a run works until it replaces the one in the folder. */
const STAGING_FOLDER = "training.next";

const OWN_FILES = [WEIGHTS_FILE, CHECKPOINT_FILE, PLOT_FILE, ...DESCRIPTION_FILES];
/** A run whose held-out loss has grown by this factor has diverged, even if its numbers are finite. */
const DIVERGED_LOSS = 2;

/** Where a run keeps its best model, its checkpoint and its plot. Other files there are left alone. */
export class OutputFolder {
  private readonly staging: string;
  /** The folder itself, or its staging folder. */
  private working: string;

  constructor(private readonly path: string) {
    this.staging = join(path, STAGING_FOLDER);
    this.working = path;
  }

  /** Gives the checkpoint to resume from, if any. Throws if the run would replace files without `overwrite`. */
  async open({ resume, overwrite }: FinetuneJob): Promise<Checkpoint | undefined> {
    if ((await statIfPresent(this.path))?.isDirectory() === false) {
      throw new OssicleError("FILE_ACCESS", `Cannot write into ${this.path}: it is not a folder.`);
    }
    for (const folder of resume ? [this.staging, this.path] : []) {
      const checkpoint = await findCheckpoint(join(folder, CHECKPOINT_FILE));
      this.working = folder;
      if (checkpoint) return checkpoint;
    }
    const taken = (await namesIn(this.path)).filter((name) => [...OWN_FILES, STAGING_FOLDER].includes(name));
    if (taken.length > 0) this.working = this.staging;
    if (overwrite || taken.length === 0) return undefined;
    const [what, choices] = taken.some((name) => name === CHECKPOINT_FILE || name === STAGING_FOLDER)
      ? ["a training run", "Pass --resume or --overwrite"]
      : [taken[0], "Pass --overwrite"];
    throw new OssicleError("FILE_EXISTS", `${this.path} already holds ${what}. ${choices}, or choose another folder.`);
  }

  async checkIsNotSource(model: string): Promise<void> {
    const paths = [localPathOf(model), this.path, this.staging];
    const [start, ...own] = await Promise.all(
      paths.map((path) => onFile("read", path, () => realPath(path).catch(ifAbsent))),
    );
    if (start === undefined || !own.includes(start)) return;
    throw new OssicleError(
      "FILE_ACCESS",
      `${this.path} is the model to start from, and is never replaced. Choose another folder.`,
    );
  }

  /** Removes the partial files of a killed run and, for a new run, any old staging folder. */
  async cleanUp(isNewRun: boolean): Promise<void> {
    if (isNewRun) await remove(this.staging);
    for (const folder of [this.path, this.staging])
      for (const name of (await namesIn(folder)).filter(isIncomplete)) await remove(join(folder, name));
  }

  /** The weights record their epoch, since a run can be killed between saving them and its checkpoint. */
  async saveModel({ weights, description }: Trainable, epoch: EpochResult): Promise<void> {
    for (const [name, content] of Object.entries(description)) {
      if (content) await writeLocalFile(join(this.working, name), `${JSON.stringify(content, undefined, 2)}\n`);
    }
    await saveSafetensors(weights, join(this.working, WEIGHTS_FILE), { metadata: { epoch: JSON.stringify(epoch) } });
  }

  savedEpoch(): Promise<EpochResult | undefined> {
    return findSavedEpoch(join(this.working, WEIGHTS_FILE));
  }

  async saveRun(run: Run, state: StateDict): Promise<void> {
    await saveCheckpoint(join(this.working, CHECKPOINT_FILE), run, state);
    await writeLocalFile(join(this.working, PLOT_FILE), plotTraining(run.losses, run.history));
  }

  /**
   * Puts a staged run in place of the old one. The staged files stay whole until the checkpoint has moved, so if this is
   * killed, resuming does it again.
   */
  async finish(before: EpochResult, best: EpochResult): Promise<void> {
    const { path, staging } = this;
    if (this.working !== staging) return;
    if (best.loss > DIVERGED_LOSS * before.loss && best.wer >= Math.min(before.wer, 1)) {
      const problem = `The held-out loss rose from ${before.loss.toFixed(3)} to ${best.loss.toFixed(3)}`;
      throw new OssicleError(
        "DIVERGED",
        `${problem}, so ${path} keeps its model, and the new one is in ${staging}. Try a lower learning rate.`,
      );
    }
    const staged = await namesIn(staging);
    await writeAtomically(join(path, WEIGHTS_FILE), async (partial) => {
      await copyFile(join(staging, WEIGHTS_FILE), partial);
      // The old weights are removed first, so that they are never paired with the new vocabulary.
      for (const name of OWN_FILES) await remove(join(path, name));
      for (const name of [PLOT_FILE, ...DESCRIPTION_FILES].filter((each) => staged.includes(each)))
        await copyFile(join(staging, name), join(path, name));
    });
    await onFile("write", path, () => moveFile(join(staging, CHECKPOINT_FILE), join(path, CHECKPOINT_FILE)));
    await remove(staging);
  }
}

async function namesIn(folder: string): Promise<string[]> {
  return (await onFile("read", folder, () => readdir(folder).catch(ifAbsent))) ?? [];
}

function remove(path: string): Promise<void> {
  return onFile("write", path, () => rm(path, { force: true, recursive: true }));
}
