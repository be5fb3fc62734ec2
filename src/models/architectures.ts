/** What a row of the registry is, and what follows from all the rows. */
import type { Repository } from "../checkpoint/repository.js";
import type { LoadWeightsOptions } from "../checkpoint/stored-weights.js";
import { OssicleError } from "../core/errors.js";
import type { OptionTable, Parsed } from "../core/options.js";
import type { CtcModel, SpeechModel } from "./capabilities.js";
import { DEFAULT_CTC_MODEL } from "./defaults.js";
import * as registry from "./registry.js";
import type { Pretrained } from "./trainable.js";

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

type Intersection<Union> = (Union extends unknown ? (each: Union) => void : never) extends (all: infer All) => void
  ? All
  : never;

type Row = (typeof registry)[keyof typeof registry];

export type ModelKind = Row["kind"];
export type ModelOptionTable = Intersection<Row["options"]>;

export const ARCHITECTURES: readonly Architecture<ModelKind>[] = Object.values(registry);

/** Every option that some kind of model takes. */
export const MODEL_OPTIONS: ModelOptionTable = Object.assign({}, ...ARCHITECTURES.map(({ options }) => options));

/** `purpose` starts the sentence. */
export function needsCtc(purpose: string): OssicleError {
  return new OssicleError(
    "UNSUPPORTED_MODEL",
    `${purpose} needs a CTC model such as ${DEFAULT_CTC_MODEL}, and this is not one.`,
  );
}

export function asCtc({ ctc }: Pick<SpeechModel, "ctc">, purpose: string): CtcModel {
  if (ctc) return ctc;
  throw needsCtc(purpose);
}
