/** The interfaces through which tasks use models. No task depends on a particular architecture. */
import type { Precision } from "../core/dtype.js";
import type { Preempt, Steps } from "../core/steps.js";
import type { Device } from "../core/storage.js";
import type { Vocabulary } from "../ctc/vocabulary.js";
import type { Tensor } from "../tensor/tensor.js";
import type { SpacedWord, Span } from "../text/transcript.js";

/** `Options` are those of its row in the registry. */
export interface SpeechModel<Options = object> {
  /** Where its weights are, and the tensors that it gives. */
  readonly device: Device;
  readonly precision: Precision;
  readonly sampleRate: number;
  readonly frameSeconds: number;
  /** The only languages that it knows, if its files tell. */
  readonly languages?: readonly string[];
  readonly canTranslate?: boolean;
  /** For one recording. It throws for an option's value that the model does not support. */
  recognizer(options: Options): Recognizer;
  readonly ctc?: CtcModel;
  dispose(): void;
}

/** How a recogniser wants its speech. */
export interface PassageSizes {
  readonly maxSeconds: number;
  /** Longer speech is cut into passages of this length, if that suits it better than the longest. */
  readonly targetSeconds?: number;
  /** How many passages it decodes faster together. The default is 1. */
  readonly batchSize?: number;
}

/** Turns passages of speech into words. All else is done by `tasks/transcribe/`. */
export interface Recognizer<Encoded extends EncodedPassage = EncodedPassage> extends PassageSizes {
  /** Whether its text has punctuation. Without it, pauses end the segments. */
  readonly punctuates: boolean;
  /** Whether its times are off by several hundredths of a second, so that the sound itself must place the boundaries. */
  readonly hasCoarseTimes?: boolean;
  /** The words that it hallucinates for noise seldom score more. */
  readonly hallucinationScore: number;
  /** Whether it can tell the language, and be told it. */
  readonly identifiesLanguages?: boolean;
  /** The spoken language, if that is known beforehand. */
  readonly language?: string;
  /** The language of its text, if that is not the one spoken. */
  readonly translatesTo?: string;
  /** `utterances` are the parts between its pauses. All times count from the passage's start. */
  encode(samples: Float32Array, utterances: readonly Span[], preempt?: Preempt): Promise<Encoded>;
  /**
   * Each passage's words in order, whatever else is in the batch. They have rough times, such as from the first CTC spike
   * to the last, which the pipeline refines.
   */
  decode(batch: readonly DecodeRequest<Encoded>[], preempt?: Preempt): Promise<SpacedWord[][]>;
}

export interface DecodeRequest<Encoded extends EncodedPassage = EncodedPassage> {
  readonly encoded: Encoded;
  readonly language: string | undefined;
  /** Whether it is a draft or likely not speech, and so not worth a second, costly search. */
  readonly skipsFallback: boolean;
}

export interface EncodedPassage extends Disposable {
  /** The no-speech probability, if the model has one. */
  readonly noSpeech?: number;
  /** Language identification, each from its own audio alone. It is absent if there is no choice of language. */
  readonly languages?: { readonly whole: LanguageScores; readonly utterances: readonly LanguageScores[] };
}

/** Each candidate's log probability, by its code. */
export type LanguageScores = ReadonlyMap<string, number>;

/** Scores each frame of a waveform, as aligning needs. */
export interface CtcModel {
  readonly vocabulary: Vocabulary;
  readonly sampleRate: number;
  /** The receptive field: frame `t` is computed from the `receptiveField` samples that start at `t * hop`. */
  readonly hop: number;
  readonly receptiveField: number;
  /** At least `receptiveField` samples to `[1, frames, classes]`. */
  logits(samples: Float32Array): Steps<Tensor>;
  readonly width: number;
  readonly layerCount: number;
  /** The same to `[1, frames, width]`, after this many of its transformer's layers. */
  features(samples: Float32Array, layers: number): Steps<Tensor>;
}

/** The VAD's sample rate, and the samples of one of its frames. */
export const DETECTION = { sampleRate: 16_000, hop: 320 };
export const SPEECH_FRAME_SECONDS = DETECTION.hop / DETECTION.sampleRate;

/** Voice activity detection: the probability of speech in each frame of a stream of samples. */
export interface SpeechDetector {
  /** Gives the frames that are final. */
  push(samples: Float32Array): number[];
  /** The frames that are not final yet, as if the stream ended here. */
  peek(): number[];
  /** Gives the rest. The last frame is zero-padded. */
  finish(): number[];
}
