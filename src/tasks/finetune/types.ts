/** The plain data that goes into and comes out of fine-tuning. */

import type { Device } from "../../core/storage.js";
import type { Supervision } from "../../core/supervision.js";

/** What decides a run's result. A resumed run takes any that are left out from its checkpoint. */
export interface TrainingSettings {
  /** A name on the Hugging Face hub, or a folder. The default is facebook/wav2vec2-base-960h. */
  model: string;
  /** Passes over the data. The default is as many as give 200 steps, or 1,500 for a new head, from 2 to 100. */
  epochs: number;
  /** The highest rate, reached after a tenth of the steps. The default is 5e-5. */
  learningRate: number;
  /** The audio in one step. The default is 16. */
  batchSeconds: number;
  /** How many of the lowest transformer layers stay as they are. The default is the fewest that fit in memory. */
  freezeLayers: number;
  /** Whether the convolutions train too. */
  trainConvolutions: boolean;
  /**
   * Whether to make a vocabulary and a head from the transcripts, even though the model knows most of their letters.
   */
  newVocabulary: boolean;
  /** Whether to leave out the clips that cannot be used, and list them, and not stop. */
  skipInvalid: boolean;
  /** Decides the held-out clips, the order, dropout and masks. The default is 0. */
  seed: number;
  /** A tag such as "tr", for its rules on upper and lower case. */
  language?: string;
  /** The channel to learn from, counted from 0. The default is a mix of all. */
  channel?: number;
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

/** A run's line to its caller. */
export interface TrainingContext extends Required<Supervision> {
  onStart(plan: TrainingPlan): void;
  onEpoch(result: EpochResult): void;
}
