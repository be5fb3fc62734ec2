/** The training loop. Wherever it is interrupted, its checkpoint holds a state that an uninterrupted run reaches. */

import type { OutputFolder } from "#host/tasks/finetune/output-folder";
import { mean, sum } from "../../core/arrays.js";
import { JobQueue } from "../../engine/scheduler.js";
import { linearSchedule, type Schedule } from "../../nn/optimisers/schedules.js";
import type { Generator } from "../../tensor/random.js";
import { ratesOf } from "../../text/error-rate.js";
import type { Run } from "./checkpoint.js";
import type { Clip } from "./corpus.js";
import { type Batch, batchesOf } from "./plan.js";
import type { LoadedClip, Score, Trainer } from "./trainer.js";
import type { EpochResult, TrainingContext } from "./types.js";

interface Parts {
  readonly run: Run;
  readonly trainer: Trainer;
  readonly generator: Generator;
  readonly folder: OutputFolder;
  readonly training: readonly Clip[];
  readonly heldOut: readonly Clip[];
  readonly isNewHead: boolean;
  load(clip: Clip): Promise<LoadedClip>;
}

const WARM_UP_SHARE = 0.1;
/** A new head first trains alone. Under a random head, the encoder would collapse to blank and forget the rest. */
const HEAD_ONLY = { steps: 50, learningRate: 5e-3 };
/** A checkpoint is a gigabyte, so these are the least times between saves: at an epoch's end, and within one. */
const SAVE_AFTER_MS = { epoch: 60_000, step: 600_000 };

export class Session {
  readonly steps: number;
  private readonly headSteps: number;
  private readonly schedule: Schedule;
  private savedAt = performance.now();

  constructor(
    private readonly parts: Parts,
    private readonly context: TrainingContext,
  ) {
    const { epochs, learningRate } = parts.run.settings;
    this.steps = sum(Array.from({ length: epochs + 1 }, (_, epoch) => this.batches(epoch).length));
    this.headSteps = parts.isNewHead ? Math.min(HEAD_ONLY.steps, Math.floor(this.steps / 2)) : 0;
    const rest = this.steps - this.headSteps;
    this.schedule = linearSchedule({
      peak: learningRate,
      warmupSteps: Math.ceil(rest * WARM_UP_SHARE),
      totalSteps: rest + 1,
    });
  }

  /** Gives the epoch whose weights are in the folder at the end. */
  async train(): Promise<EpochResult> {
    const { run } = this.parts;
    // This marks the folder as the run's, and shows at once whether it can be written.
    if (run.losses.length === 0) await this.save();
    try {
      while (run.history.length <= run.settings.epochs) await this.finishEpoch(run.history.length);
    } catch (error) {
      // After any other failure the weights may be half updated, and the last checkpoint is the better one.
      if (this.context.signal.aborted && (error as { code?: string }).code === "CANCELLED") await this.save();
      throw error;
    }
    await this.save();
    // This writes a model only if that of a finished run was deleted.
    return this.keepIfBest(run.history[run.history.length - 1]);
  }

  private async finishEpoch(epoch: number): Promise<void> {
    const { run } = this.parts;
    const firstStep = run.history.at(-1)?.step ?? 0;
    for (const batch of this.batches(epoch).slice(run.losses.length - firstStep)) {
      await this.step(batch);
      await this.saveIfDue(SAVE_AFTER_MS.step);
    }
    const losses = run.losses.slice(firstStep);
    const trainingLoss = epoch > 0 ? mean(losses) : undefined;
    const result = { epoch, step: run.losses.length, trainingLoss, ...(await this.evaluate()) };
    // The model is saved first: a checkpoint must never be past a best epoch whose weights were not written.
    if (epoch > 0) await this.keepIfBest(result);
    run.history.push(result);
    this.context.onEpoch?.(result);
    if (epoch < run.settings.epochs) await this.saveIfDue(SAVE_AFTER_MS.epoch);
  }

  /** The best has the lowest WER, then CER, then loss. */
  private async keepIfBest(result: EpochResult): Promise<EpochResult> {
    const { folder, trainer } = this.parts;
    const saved = await folder.savedEpoch();
    if (saved && (saved.wer - result.wer || saved.cer - result.cer || saved.loss - result.loss) <= 0) return saved;
    await folder.saveModel(trainer.model, result);
    return result;
  }

  private async step(batch: Batch): Promise<void> {
    const { run, trainer, load } = this.parts;
    const loaded: LoadedClip[][] = [];
    for (const clips of batch) loaded.push(await Promise.all(clips.map(load)));
    const headOnly = run.losses.length < this.headSteps;
    const rate = headOnly ? HEAD_ONLY.learningRate : this.schedule(run.losses.length - this.headSteps + 1);
    const loss = await this.enqueue(() => trainer.step(loaded, rate, headOnly));
    run.losses.push(loss);
    this.context.onProgress?.({ stage: "train", done: run.losses.length, total: this.steps, loss });
  }

  private async evaluate(): Promise<Pick<EpochResult, "loss" | "wer" | "cer">> {
    const { trainer, heldOut, load } = this.parts;
    const scores: Score[] = [];
    for (const clip of heldOut) {
      this.context.onProgress?.({ stage: "evaluate", done: scores.length, total: heldOut.length });
      const loaded = await load(clip);
      scores.push(await this.enqueue(() => trainer.score(loaded)));
    }
    const { wer, cer } = ratesOf(scores);
    const labels = sum(heldOut.map((clip) => clip.labels.length));
    return { loss: sum(scores.map(({ loss }) => loss)) / labels, wer, cer };
  }

  private batches(epoch: number): Batch[] {
    return epoch === 0 ? [] : batchesOf(this.parts.training, epoch, this.parts.run.settings);
  }

  private enqueue<Result>(work: () => Promise<Result>): Promise<Result> {
    return new JobQueue(this.context.signal).enqueue(work);
  }

  private async saveIfDue(interval: number): Promise<void> {
    if (performance.now() - this.savedAt >= interval) await this.save();
  }

  private async save(): Promise<void> {
    const { run, trainer, generator, folder } = this.parts;
    await folder.saveRun({ ...run, draws: generator.draws }, run.losses.length > 0 ? trainer.state() : {});
    this.savedAt = performance.now();
  }
}
