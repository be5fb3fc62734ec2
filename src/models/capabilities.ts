/** What tasks can ask of a model. They know these, and no model by name. */
import type { Precision } from "../core/dtype.js";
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
  /** For one recording. It throws at a value that the model cannot honour. */
  recognizer(options: Options & { readonly signal?: AbortSignal }): Recognizer;
  readonly ctc?: CtcModel;
  dispose(): void;
}

/** Turns one passage of speech into words. All else is done by `tasks/transcribe/`. */
export interface Recognizer {
  readonly maxSeconds: number;
  /** Longer speech is cut into passages of this length, if that suits it better than the longest. */
  readonly targetSeconds?: number;
  /** Whether its text has sentence marks. Without them, pauses end the segments. */
  readonly punctuates: boolean;
  /** The words that it makes up for a noise seldom score more. */
  readonly unsureScore: number;
  /** What is spoken, if that is settled beforehand. */
  readonly language?: string;
  /** The language of its text, if that is not the one spoken. */
  readonly translatesTo?: string;
  /** `utterances` are the parts between its pauses. All times count from the passage's start. */
  encode(samples: Float32Array, utterances: readonly Span[]): Promise<EncodedPassage>;
}

export interface EncodedPassage extends Disposable {
  /** The probability that nobody speaks in it, if the model tells. */
  readonly noSpeech?: number;
  /** Each from its own sound alone. It is absent if there is no choice of language. */
  readonly languages?: { readonly whole: LanguageScores; readonly utterances: readonly LanguageScores[] };
  /**
   * Words in order, each from its first to its last sign of being said. The pipeline finds their edges. Sound that
   * `isDoubtful` as speech is not worth a costly search.
   */
  decode(language: string | undefined, isDoubtful: boolean): Promise<SpacedWord[]>;
}

/** Each candidate's log probability, by its code. */
export type LanguageScores = ReadonlyMap<string, number>;

/** Scores each frame of a waveform, as aligning needs. */
export interface CtcModel {
  readonly vocabulary: Vocabulary;
  readonly sampleRate: number;
  /** Frame `t` is made from the `span` samples that start at `t * hop`. */
  readonly hop: number;
  readonly span: number;
  /** At least `span` samples to `[1, frames, classes]`. */
  logits(samples: Float32Array): Tensor;
  readonly width: number;
  readonly layerCount: number;
  /** The same to `[1, frames, width]`, after this many of its transformer's layers. */
  features(samples: Float32Array, layers: number): Tensor;
}

/** The rate that speech is detected at, and the samples of one frame. */
export const DETECTION = { sampleRate: 16_000, hop: 320 };
export const SPEECH_FRAME_SECONDS = DETECTION.hop / DETECTION.sampleRate;

/** Voice activity detection: the probability of speech in each frame of a stream of samples. */
export interface SpeechDetector {
  /** Gives the frames that are now settled. */
  push(samples: Float32Array): number[];
  /** Gives the rest. The last frame is filled up with silence. */
  finish(): number[];
}
