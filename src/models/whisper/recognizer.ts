import { Loudness } from "../../audio/loudness.js";
import { checkInteger } from "../../core/checks.js";
import type { Parsed } from "../../core/options.js";
import type { SpacedWord, Span } from "../../text/transcript.js";
import type { DecodeRequest, EncodedPassage, Recognizer } from "../capabilities.js";
import { decodeWindow } from "./decode.js";
import { FRAME_SECONDS, SAMPLE_RATE } from "./features.js";
import { firstTokens } from "./first-token.js";
import type { WhisperModel } from "./load.js";
import type { WHISPER_OPTIONS } from "./options.js";
import { candidatesOf, contextTokensOf, fitsContext, taskTokenOf } from "./prompt.js";
import { DecoderSession } from "./session.js";
import { tokenBoundaries } from "./token-times.js";
import { type Piece, piecesOf, wordsOf } from "./words.js";

export type WhisperSettings = Parsed<typeof WHISPER_OPTIONS>;

interface Window extends EncodedPassage {
  readonly session: DecoderSession;
  readonly samples: Float32Array;
}

const MAX_BEAM = 32;

export class WhisperRecognizer implements Recognizer<Window> {
  readonly maxSeconds: number;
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
    private readonly options: WhisperSettings & { readonly signal?: AbortSignal },
  ) {
    const { generation } = model;
    const { language, translate = generation.translates, prompt = "", beam = 1 } = options;
    checkInteger("For Whisper, the beam", beam, 1, MAX_BEAM);
    this.maxSeconds = model.config.max_source_positions * FRAME_SECONDS;
    this.translatesTo = translate ? "en" : undefined;
    this.candidates = candidatesOf(model, language ?? (generation.language ? [generation.language] : undefined));
    this.language = this.candidates.length === 1 ? this.candidates[0] : undefined;
    this.taskToken = taskTokenOf(model, translate);
    this.context = contextTokensOf(model, prompt);
  }

  async encode(samples: Float32Array, utterances: readonly Span[]): Promise<Window> {
    const session = new DecoderSession(this.model, samples);
    try {
      const [whole, ...parts] = await firstTokens(
        this.model,
        session,
        this.candidates,
        this.language ? [] : utterances,
      );
      return {
        noSpeech: whole.noSpeech,
        languages: this.language
          ? undefined
          : { whole: whole.languages, utterances: parts.map((part) => part.languages) },
        session,
        samples,
        [Symbol.dispose]: () => session[Symbol.dispose](),
      };
    } catch (error) {
      session[Symbol.dispose]();
      throw error;
    }
  }

  async decode(batch: readonly DecodeRequest<Window>[]): Promise<SpacedWord[][]> {
    const results: SpacedWord[][] = [];
    for (const request of batch) results.push(await this.wordsOf(request));
    return results;
  }

  private async wordsOf(request: DecodeRequest<Window>): Promise<SpacedWord[]> {
    const { encoded, language = this.candidates[0], isLikelyNoSpeech } = request;
    const { session, samples } = encoded;
    const { model } = this;
    const { start, languages } = model.generation;
    const task = [start, languages.get(language), this.taskToken].filter((token) => token !== undefined);
    const seconds = samples.length / SAMPLE_RATE;
    const pieces = await this.decodePieces(session, task, seconds, isLikelyNoSpeech);

    const tokens = pieces.flatMap((piece) => piece.tokens);
    const boundaries = await tokenBoundaries(model, session, task, tokens, Math.floor(seconds / FRAME_SECONDS));
    const evenBoundaries = [...tokens.keys(), tokens.length].map((index) => (seconds * index) / tokens.length);
    const loudness = new Loudness(SAMPLE_RATE);
    loudness.push(samples);
    const words = wordsOf(pieces, boundaries ?? evenBoundaries, this.translatesTo ?? language, loudness);
    const isTimed = boundaries !== undefined && !this.translatesTo;
    return isTimed ? words : words.map((word) => ({ ...word, estimated: true }));
  }

  private async decodePieces(
    session: DecoderSession,
    task: readonly number[],
    seconds: number,
    isLikelyNoSpeech: boolean,
  ): Promise<Piece[]> {
    const { model } = this;
    const { prompt = "", hotwords = [], beam, fallback = true, seed = 0, signal } = this.options;
    const isEnglish = task.length === 1 || task.includes(model.generation.languages.get("en") as number);
    async function piecesAfter(context: readonly number[]): Promise<Piece[]> {
      const options = {
        context,
        task,
        isEnglish,
        seconds,
        beam,
        fallback: fallback && !isLikelyNoSpeech,
        seed,
        signal,
      };
      const result = await decodeWindow(model, session, options);
      return isLikelyNoSpeech && result.isLooping ? [] : piecesOf(result, model.tokenizer);
    }
    const plain = await piecesAfter(this.context);
    if (hotwords.length === 0) return plain;
    const { promptWithHotwords, withHotwords } = await import("./hotwords.js");
    const text = promptWithHotwords(prompt, hotwords, plain, (each) => fitsContext(model, each));
    return withHotwords(plain, await piecesAfter(contextTokensOf(model, text)), hotwords);
  }
}
