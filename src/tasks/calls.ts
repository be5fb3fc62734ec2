/** The calls that the tasks add to the engine's own. */

import type { Parsed } from "../core/options.js";
import type { NgramData } from "../ctc/beam/ngram.js";
import type { Engine } from "../engine/client.js";
import type { AudioInput, JobInfo, LoadSettings, ModelKey } from "../engine/protocol.js";
import type { DecodedInfo } from "../media/sources/byte-source.js";
import type { ErrorCounts } from "../text/error-rate.js";
import type { Span, Transcript } from "../text/transcript.js";
import type { FinetuneJob, Finetuning } from "./finetune/types.js";
import type { DECODING_OPTIONS } from "./transcribe/transcribe.js";

/** The options of `transcribe`, as plain data. */
export interface Decoding extends Omit<Parsed<typeof DECODING_OPTIONS>, "lm" | "alignModel"> {
  /** Whether `language` is also that of the reference texts, and so is valid for a model that takes none. */
  readonly namesReferenceLanguage?: boolean;
  /** Whether a prompt that is too long loses its start, as in OpenAI's API, and is no error. */
  readonly truncatesPrompt?: boolean;
  readonly lm?: NgramData;
  readonly alignModel?: ModelKey;
}

export interface ChosenModel {
  readonly key: ModelKey;
  readonly name: string;
}

/** A model, perhaps with another for the languages that it lacks, or else how to load those that the speech calls for. */
export type RecognizerChoice = (ChosenModel & { readonly generalist?: ChosenModel }) | LoadSettings;

export interface TaskCalls {
  /** Logits, or with a `layer` that layer's hidden states. */
  frames(
    jobInfo: JobInfo,
    model: ModelKey,
    audio: AudioInput,
    layer: number | undefined,
  ): Promise<{ values: Float32Array; width: number }>;
  detectSpeech(jobInfo: JobInfo, audio: AudioInput): Promise<Span[]>;
  transcribe(jobInfo: JobInfo, model: RecognizerChoice, audio: AudioInput, decoding: Decoding): Promise<Transcript>;
  transcribeLive(
    jobInfo: JobInfo,
    model: RecognizerChoice,
    info: DecodedInfo,
    decoding: Decoding,
    pauseSeconds: number | undefined,
  ): Promise<void>;
  align(
    jobInfo: JobInfo,
    model: ModelKey,
    audio: AudioInput,
    text: string,
    language: string | undefined,
  ): Promise<Transcript>;
  finetune(jobInfo: JobInfo, job: FinetuneJob): Promise<Finetuning>;
  countErrors(reference: string, hypothesis: string, language: string | undefined): Promise<ErrorCounts>;
}

export type TaskEngine = Engine<TaskCalls>;
