/** The plain data that goes into and comes out of fine-tuning. */

import type { OptionsOf } from "../../core/options.js";
import type { Device } from "../../core/storage.js";
import type { TaskContext } from "../../core/task-context.js";
import type { TRAINING_OPTIONS } from "./options.js";

type Given = OptionsOf<typeof TRAINING_OPTIONS>;

/** What decides a run's result. A resumed run takes any that are left out from its checkpoint. */
export interface TrainingSettings
  extends Required<Omit<Given, "language" | "channel">>,
    Pick<Given, "language" | "channel"> {
  /** A name on the Hugging Face hub, or a folder. The default is facebook/wav2vec2-base-960h. */
  model: string;
}

/** A call of `finetune`, as it reaches the engine. */
export interface FinetuneJob {
  readonly dataset: string;
  readonly heldOut: string | undefined;
  readonly output: string;
  readonly device: Device;
  readonly encoding?: string;
  readonly resume: boolean;
  readonly overwrite: boolean;
  readonly settings: Partial<TrainingSettings>;
}

/** What a run is about to do. */
export interface TrainingPlan {
  /** With every default filled in. */
  settings: TrainingSettings;
  /** The tokens of the new vocabulary, if the model gets one. */
  newTokens?: readonly string[];
  /** How many clips it trains on. */
  clips: number;
  /** Their length. */
  seconds: number;
  /** How many clips it measures errors on. */
  heldOutClips: number;
  /** Why each clip that was left out cannot be used. */
  skipped: string[];
  /** How many transformer layers the model has. */
  layers: number;
  /** How many steps the whole run has. */
  steps: number;
  /** How many of them an earlier run has done. */
  stepsDone: number;
}

/** The model on the held-out clips. Losses are in nats for each character. */
export interface EpochResult {
  /** 0 stands for the model before training. */
  epoch: number;
  /** How many steps it has had. */
  step: number;
  /** The mean over this epoch's steps. */
  trainingLoss?: number;
  /** On the held-out clips. */
  loss: number;
  /** As a fraction. */
  wer: number;
  /** As a fraction. */
  cer: number;
}

/** What `finetune` did. */
export interface Finetuning extends TrainingPlan {
  /** Each step's loss. */
  losses: number[];
  /** From before training to the last epoch. */
  history: EpochResult[];
  /** The epoch whose weights are in the output folder. */
  best: EpochResult;
}

/** A run's signal and callbacks. */
export interface TrainingContext extends Required<TaskContext> {
  onStart(plan: TrainingPlan): void;
  onEpoch(result: EpochResult): void;
}
