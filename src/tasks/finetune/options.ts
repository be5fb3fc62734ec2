import { positiveNumber, resource, toggle, wholeNumber } from "../../core/options.js";
import { languageTag } from "../../text/language-tag.js";
import { AUDIO_OPTIONS, DATASET_OPTIONS } from "../options.js";

const HYPERPARAMETERS = {
  /** Passes over the data. The default is as many as give 200 steps, or 1,500 for a new head, from 2 to 100. */
  epochs: wholeNumber(1, 100_000, "passes over the data (default: about 200 steps, 1500 for a new head)"),
  /** The highest rate, reached after a tenth of the steps. The default is 5e-5. */
  learningRate: positiveNumber("the highest rate (default: 5e-5)"),
  /** The audio in one step. The default is 16. */
  batchSeconds: positiveNumber("the audio in one step (default: 16)"),
  /** How many of the lowest transformer layers stay as they are. The default is the fewest that fit in memory. */
  freezeLayers: wholeNumber(
    0,
    1000,
    "the lowest layers to leave as they are (default: the fewest that fit, or 0 on the GPU)",
  ),
  /** Whether the convolutions train too. */
  trainConvolutions: toggle("train the convolutions too"),
  /** Whether to make a vocabulary and a head from the transcripts, even if the model knows most of their letters. */
  newVocabulary: toggle("make a vocabulary and a head from the transcripts"),
  /** A tag such as "tr", for its rules on upper and lower case. */
  language: languageTag("the transcripts' language, for its rules on upper and lower case"),
  /** Whether to leave out the clips that cannot be used, and list them, and not stop. */
  skipInvalid: toggle("list and leave out the clips that cannot be used"),
  /** Decides the held-out clips, the order, dropout and masks. The default is 0. */
  seed: wholeNumber(0, 2 ** 32, "decides every random choice (default: 0)"),
};

const FILE_OPTIONS = {
  /** A dataset to measure errors on. Without one, a tenth of the clips are held out, and at most 200. */
  eval: resource<string | URL>("dataset", "clips to measure errors on (default: a tenth of the dataset)"),
  /** Carries on from the checkpoint in `output`, or starts if there is none yet. */
  resume: toggle("carry on from the checkpoint in the output folder"),
  /** Replaces a model or a run that is in `output`, once the new run has ended well. */
  overwrite: toggle("replace a model or a run in the output folder, once this run has ended well"),
};

/** Those that decide a run's result, and that its checkpoint keeps. */
export const TRAINING_OPTIONS: typeof HYPERPARAMETERS & typeof AUDIO_OPTIONS = { ...HYPERPARAMETERS, ...AUDIO_OPTIONS };

export const FINETUNE_OPTIONS: typeof TRAINING_OPTIONS & typeof FILE_OPTIONS & typeof DATASET_OPTIONS = {
  ...TRAINING_OPTIONS,
  ...FILE_OPTIONS,
  ...DATASET_OPTIONS,
};
