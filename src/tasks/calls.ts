/** The calls that the tasks add to the engine's own. */

import type { Parsed } from "../core/options.js";
import type { NgramData } from "../ctc/beam/ngram.js";
import type { Engine } from "../engine/client.js";
import type { AudioInput, ModelKey, Ticket } from "../engine/protocol.js";
import type { ErrorCounts } from "../text/error-rate.js";
import type { Span, Transcript } from "../text/transcript.js";
import type { FinetuneJob, Finetuning } from "./finetune/types.js";
import type { DECODING_OPTIONS } from "./transcribe/transcribe.js";

/** The options of `transcribe`, as plain data. */
export interface Decoding extends Omit<Parsed<typeof DECODING_OPTIONS>, "lm" | "alignModel"> {
  /** Whether `language` has a use even if the model takes none. */
  readonly namesReferenceLanguage?: boolean;
  readonly lm?: NgramData;
  readonly alignModel?: ModelKey;
}

export interface TaskCalls {
  /** Logits, or with a `layer` the features there. */
  frames(
    ticket: Ticket,
    model: ModelKey,
    audio: AudioInput,
    layer: number | undefined,
  ): Promise<{ values: Float32Array; width: number }>;
  detectSpeech(ticket: Ticket, audio: AudioInput): Promise<Span[]>;
  transcribe(ticket: Ticket, model: ModelKey, audio: AudioInput, decoding: Decoding): Promise<Transcript>;
  align(
    ticket: Ticket,
    model: ModelKey,
    audio: AudioInput,
    text: string,
    language: string | undefined,
  ): Promise<Transcript>;
  finetune(ticket: Ticket, job: FinetuneJob): Promise<Finetuning>;
  countErrors(reference: string, hypothesis: string, language: string | undefined): Promise<ErrorCounts>;
}

export type TaskEngine = Engine<TaskCalls>;
