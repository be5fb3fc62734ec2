/** A row for each kind of model. Its code is loaded when a checkpoint needs it. */
import type { Repository } from "../checkpoint/repository.js";
import type { Loading } from "../checkpoint/stored-weights.js";
import { BEAM_OPTIONS } from "../ctc/beam/options.js";
import type { SpeechModel } from "./capabilities.js";
import { checkWhisperOptions, WHISPER_OPTIONS, type WhisperOptions } from "./whisper/options.js";

/** The options that belong to one kind of model. */
export type ModelOptions = WhisperOptions;

export interface Architecture {
  /** What `Model.kind` says. */
  readonly kind: "ctc" | "whisper";
  /** How messages name it, and the checkpoint that they suggest. */
  readonly label: string;
  readonly example: string;
  /** The values of `model_type` in its config.json. */
  readonly types: readonly string[];
  /** The options of `transcribe` that apply to it, beyond those that apply to all. */
  readonly options: readonly string[];
  /** The checks that need no checkpoint. */
  checkOptions?(task: string, options: ModelOptions): void;
  load(repository: Repository, loading: Loading): Promise<SpeechModel<ModelOptions>>;
}

export const ARCHITECTURES: readonly Architecture[] = [
  {
    kind: "ctc",
    label: "a CTC model",
    example: "facebook/wav2vec2-base-960h",
    types: ["wav2vec2", "hubert"],
    options: BEAM_OPTIONS,
    load: async (repository, loading) => (await import("./wav2vec2/load.js")).loadWav2Vec2(repository, loading),
  },
  {
    kind: "whisper",
    label: "Whisper",
    example: "openai/whisper-base",
    types: ["whisper"],
    options: ["beam", "hotwords", "alignModel", ...WHISPER_OPTIONS],
    checkOptions: checkWhisperOptions,
    load: async (repository, loading) => (await import("./whisper/load.js")).loadWhisper(repository, loading),
  },
];

/** Every option that some kind of model takes. */
export const MODEL_OPTIONS: readonly string[] = [...new Set(ARCHITECTURES.flatMap(({ options }) => options))];
