/** A row for each kind of model. Its code is loaded when a checkpoint needs it. */
import type { Repository } from "../checkpoint/repository.js";
import type { LoadWeightsOptions } from "../checkpoint/stored-weights.js";
import { OssicleError } from "../core/errors.js";
import type { OptionTable, Parsed } from "../core/options.js";
import { BEAM_OPTIONS } from "../ctc/beam/options.js";
import type { CtcModel, SpeechModel } from "./capabilities.js";
import type { Pretrained } from "./trainable.js";
import { WHISPER_OPTIONS } from "./whisper/options.js";

export interface Architecture<Kind extends string = string, Table extends OptionTable = OptionTable> {
  /** What `Model.kind` says. */
  readonly kind: Kind;
  /** How messages name it, and the checkpoint that they suggest. */
  readonly label: string;
  readonly example: string;
  /** The values of `model_type` in its config.json. */
  readonly types: readonly string[];
  /** The options of `transcribe` that depend on the model. Rows that take the same one share its declaration. */
  readonly options: Table;
  load(repository: Repository, loading: LoadWeightsOptions): Promise<SpeechModel<Parsed<Table>>>;
  /** Present if it can be fine-tuned. */
  openForTraining?(repository: Repository): Promise<Pretrained>;
}

/** Aligning and fine-tuning need a CTC model. */
export const DEFAULT_MODELS = { recognizer: "openai/whisper-base", ctc: "facebook/wav2vec2-base-960h" } as const;

const ROWS = [
  row({
    kind: "ctc",
    label: "a CTC model",
    example: "facebook/wav2vec2-base-960h",
    types: ["wav2vec2", "hubert"],
    options: BEAM_OPTIONS,
    load: async (repository, loading) => (await import("./wav2vec2/load.js")).loadWav2Vec2(repository, loading),
    openForTraining: async (repository) => (await import("./wav2vec2/trainable.js")).openPretrained(repository),
  }),
  row({
    kind: "whisper",
    label: "Whisper",
    example: "openai/whisper-base",
    types: ["whisper"],
    options: WHISPER_OPTIONS,
    load: async (repository, loading) => (await import("./whisper/load.js")).loadWhisper(repository, loading),
  }),
];

/** An identity function that infers a row's own types, from which those below are derived. */
function row<Kind extends string, Table extends OptionTable>(
  architecture: Architecture<Kind, Table>,
): Architecture<Kind, Table> {
  return architecture;
}

type Intersection<Union> = (Union extends unknown ? (each: Union) => void : never) extends (all: infer All) => void
  ? All
  : never;

export type ModelKind = (typeof ROWS)[number]["kind"];
export type ModelOptionTable = Intersection<(typeof ROWS)[number]["options"]>;

export const ARCHITECTURES: readonly Architecture<ModelKind>[] = ROWS;

/** Every option that some kind of model takes. */
export const MODEL_OPTIONS: ModelOptionTable = Object.assign({}, ...ROWS.map(({ options }) => options));

/** `purpose` starts the sentence. */
export function needsCtc(purpose: string): OssicleError {
  return new OssicleError(
    "UNSUPPORTED_MODEL",
    `${purpose} needs a CTC model such as ${DEFAULT_MODELS.ctc}, and this is not one.`,
  );
}

export function asCtc({ ctc }: Pick<SpeechModel, "ctc">, purpose: string): CtcModel {
  if (ctc) return ctc;
  throw needsCtc(purpose);
}
