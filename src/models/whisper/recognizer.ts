import { Loudness } from "../../audio/loudness.js";
import { clamp } from "../../core/arrays.js";
import { checkInteger } from "../../core/checks.js";
import type { Parsed } from "../../core/options.js";
import type { Preempt } from "../../core/steps.js";
import type { SpacedWord, Span } from "../../text/transcript.js";
import type { DecodeRequest, EncodedPassage, Recognizer } from "../capabilities.js";
import { decodeWindows } from "./decode.js";
import { FRAME_SECONDS, SAMPLE_RATE } from "./features.js";
import { firstTokens } from "./first-token.js";
import type { WhisperModel } from "./load.js";
import type { WHISPER_OPTIONS } from "./options.js";
import { candidatesOf, contextTokensOf, fitsContext, taskTokenOf } from "./prompt.js";
import { tokenBoundaries } from "./token-times.js";
import { EncodedWindow } from "./window.js";
import { type Piece, piecesOf, wordsOf } from "./words.js";

export type WhisperSettings = Parsed<typeof WHISPER_OPTIONS> & { readonly truncatesPrompt?: boolean };

interface Encoded extends EncodedPassage {
  readonly window: EncodedWindow;
  readonly samples: Float32Array;
}

const MAX_BEAM = 32;
/** A batch holds each window's keys and values, and those of its text. */
const BATCH = { max: 16, bytes: 2 ** 29 };

export class WhisperRecognizer implements Recognizer<Encoded> {
  readonly maxSeconds: number;
  readonly batchSize: number;
  readonly punctuates = true;
  readonly hasCoarseTimes = true;
  readonly identifiesLanguages = true;
  readonly hallucinationScore = 0.5;
  readonly language: string | undefined;
  readonly translatesTo: string | undefined;
  private readonly candidates: readonly string[];
  private readonly taskToken: number | undefined;
  private readonly context: readonly number[];

  constructor(
    private readonly model: WhisperModel,
    private readonly options: WhisperSettings,
  ) {
    const { generation } = model;
    const { language, translate = generation.translates, prompt = "", beam = 1 } = options;
    checkInteger("For Whisper, the beam", beam, 1, MAX_BEAM);
    this.maxSeconds = model.config.max_source_positions * FRAME_SECONDS;
    this.batchSize = clamp(Math.floor(BATCH.bytes / bytesPerWindow(model)), 1, BATCH.max);
    this.translatesTo = translate ? "en" : undefined;
    this.candidates = candidatesOf(model, language ?? (generation.language ? [generation.language] : undefined));
    this.language = this.candidates.length === 1 ? this.candidates[0] : undefined;
    this.taskToken = taskTokenOf(model, translate);
    this.context = contextTokensOf(model, prompt, options.truncatesPrompt);
  }

  async encode(samples: Float32Array, utterances: readonly Span[], preempt?: Preempt): Promise<Encoded> {
    const window = await EncodedWindow.of(this.model, samples, preempt);
    try {
      const [whole, ...parts] = await firstTokens(this.model, window, this.candidates, this.language ? [] : utterances);
      return {
        noSpeech: whole.noSpeech,
        languages: this.language
          ? undefined
          : { whole: whole.languages, utterances: parts.map((part) => part.languages) },
        window,
        samples,
        [Symbol.dispose]: () => window[Symbol.dispose](),
      };
    } catch (error) {
      window[Symbol.dispose]();
      throw error;
    }
  }

  async decode(batch: readonly DecodeRequest<Encoded>[], preempt?: Preempt): Promise<SpacedWord[][]> {
    const results: SpacedWord[][] = [];
    for (const [index, plain] of (await this.piecesAfter(this.context, batch, preempt)).entries()) {
      await preempt?.();
      results.push(await this.timedWords(batch[index], await this.withHotwords(batch[index], plain, preempt)));
    }
    return results;
  }

  private async piecesAfter(
    context: readonly number[],
    batch: readonly DecodeRequest<Encoded>[],
    preempt?: Preempt,
  ): Promise<Piece[][]> {
    const { beam, fallback = true, seed = 0 } = this.options;
    const requests = batch.map((request) => ({
      window: request.encoded.window,
      task: this.taskOf(request),
      seconds: request.encoded.samples.length / SAMPLE_RATE,
      fallback: fallback && !request.skipsFallback,
      isEnglish: this.languageOf(request) === "en",
    }));
    const results = await decodeWindows(this.model, requests, { context, beam, seed, preempt });
    return results.map((result, index) =>
      batch[index].skipsFallback && result.isLooping ? [] : piecesOf(result, this.model.tokenizer),
    );
  }

  private async withHotwords(request: DecodeRequest<Encoded>, plain: Piece[], preempt?: Preempt): Promise<Piece[]> {
    const [{ model }, { prompt = "", hotwords = [] }] = [this, this.options];
    if (hotwords.length === 0) return plain;
    const { promptWithHotwords, withHotwords } = await import("./hotwords.js");
    const text = promptWithHotwords(prompt, hotwords, plain, (each) => fitsContext(model, each));
    const [prompted] = await this.piecesAfter(
      contextTokensOf(model, text, this.options.truncatesPrompt),
      [request],
      preempt,
    );
    return withHotwords(plain, prompted, hotwords);
  }

  private async timedWords(request: DecodeRequest<Encoded>, pieces: readonly Piece[]): Promise<SpacedWord[]> {
    const { window, samples } = request.encoded;
    const [tokens, seconds] = [pieces.flatMap((piece) => piece.tokens), samples.length / SAMPLE_RATE];
    const frames = Math.floor(seconds / FRAME_SECONDS);
    const boundaries = await tokenBoundaries(this.model, window, this.taskOf(request), tokens, frames);
    const evenBoundaries = [...tokens.keys(), tokens.length].map((index) => (seconds * index) / tokens.length);
    const loudness = new Loudness(SAMPLE_RATE);
    loudness.push(samples);
    const words = wordsOf(
      pieces,
      boundaries ?? evenBoundaries,
      this.translatesTo ?? this.languageOf(request),
      loudness,
    );
    const isTimed = boundaries !== undefined && !this.translatesTo;
    return isTimed ? words : words.map((word) => ({ ...word, estimated: true }));
  }

  private languageOf({ language }: DecodeRequest): string {
    return language ?? this.candidates[0];
  }

  private taskOf(request: DecodeRequest): number[] {
    const { start, languages } = this.model.generation;
    return [start, languages.get(this.languageOf(request)), this.taskToken].filter((token) => token !== undefined);
  }
}

function bytesPerWindow({ config, precision }: WhisperModel): number {
  const positions = (precision === "float32" ? 4 : 2) * config.max_source_positions + 4 * config.max_target_positions;
  return 2 * config.decoder_layers * config.d_model * positions;
}
