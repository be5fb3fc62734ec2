import { Loudness } from "../../audio/loudness.js";
import { checkInteger } from "../../core/checks.js";
import type { BeamOptions } from "../../ctc/beam/options.js";
import { notFinite } from "../../models/config.js";
import type { CtcModel } from "../../models/ctc-model.js";
import { FRAME_SECONDS, Hearing, SAMPLE_RATE } from "../../models/whisper/hearing.js";
import type { WhisperModel } from "../../models/whisper/load.js";
import { Generator } from "../../tensor/random.js";
import { rounded, type Segment, segmentOf } from "../../text/transcript.js";
import { isSilent } from "../silence.js";
import { countBeforeEdge, cutAfter, cutBefore, handoverOf, type TokenKinds } from "./cut.js";
import { type Draft, decodeWindow } from "./decode.js";
import { languageCodeOf, promptTokensOf } from "./opening.js";
import { checkEnglish, type WhisperOptions } from "./options.js";
import { retimed } from "./retime.js";
import { tokenEdges } from "./token-times.js";
import { type Written, wordsOf } from "./words.js";

export interface Dictation extends Omit<WhisperOptions, "align">, Pick<BeamOptions, "beam" | "hotwords"> {
  /** `isEnglishOnly` is set for the default one. */
  readonly aligner?: { readonly model: CtcModel; readonly isEnglishOnly: boolean };
  readonly signal?: AbortSignal;
}

const WIDEST_BEAM = 32;
/** A window is doubted when Whisper gives this chance to its holding no speech. */
const NO_SPEECH = 0.6;
/** Speech rises and falls by more decibels than this. Hiss and hum do not. */
const LEAST_DYNAMICS = 10;
/** After a window without words, the next starts this long before its end, in case speech was just beginning. */
const OVERLAP_SECONDS = 2;

/** A window's sound, and what has been worked out from it. */
interface Window {
  readonly samples: Float32Array;
  readonly isLast: boolean;
  readonly loudness: Loudness;
  readonly hearing: Hearing;
  readonly language: string;
  /** The tokens for the start, the language and the task. */
  readonly task: readonly number[];
}

/** Writes down one recording, a window at a time. */
export class Scribe {
  /** As given, or as told from the first window with words. */
  language: string | undefined;
  private readonly prompt: readonly number[];
  private readonly generator: Generator | undefined;

  constructor(
    private readonly model: WhisperModel,
    private readonly options: Dictation,
  ) {
    const { language, prompt, hotwords, beam = 1, fallback = true, seed = 0 } = options;
    checkInteger("For Whisper, the beam", beam, 1, WIDEST_BEAM);
    this.language = languageCodeOf(model, language);
    this.prompt = promptTokensOf(model, prompt, hotwords);
    this.generator = fallback ? new Generator(seed) : undefined;
  }

  /** The sentences of a window that starts `offset` seconds in, and how many of its samples are done with. */
  async write(samples: Float32Array, offset: number, isLast: boolean): Promise<{ segments: Segment[]; used: number }> {
    const { model, generator } = this;
    const { generation } = model;
    const passedOver = isLast
      ? samples.length
      : Math.max(samples.length - OVERLAP_SECONDS * SAMPLE_RATE, samples.length >> 1);
    const nothing = { segments: [], used: passedOver };
    if (isSilent(samples, SAMPLE_RATE)) return nothing;
    const loudness = new Loudness(SAMPLE_RATE);
    loudness.push(samples);
    using hearing = new Hearing(model, samples);
    const first = await hearing.after(generation.start);
    if (Number.isNaN(first[0])) throw notFinite();
    const isDoubted = first[generation.noSpeech] > NO_SPEECH;
    if (isDoubted && loudness.dynamics < LEAST_DYNAMICS) return nothing;

    const language =
      this.language ??
      [...generation.languages].reduce((best, each) => (first[each[1]] > first[best[1]] ? each : best))[0];
    const task = [generation.start, generation.languages.get(language), generation.transcribe].filter(
      (token) => token !== undefined,
    );
    // A recording that fits one window needs no timestamps to cut it by, and Whisper is more exact without them.
    const withTimestamps = offset > 0 || !isLast;
    const { beam = 1, signal } = this.options;
    const draft = await decodeWindow(model, hearing, {
      opening: [...this.prompt, ...task],
      withTimestamps,
      beam,
      generator,
      isDoubted,
      signal,
    });
    if (isDoubted && draft.isUnlikely) return nothing;

    const window = { samples, isLast, loudness, hearing, language, task };
    const { written, cut } = await this.settle(window, draft);
    const used = cut === undefined ? passedOver : Math.min(Math.round(cut * SAMPLE_RATE), samples.length);
    return {
      segments: await this.segmentsOf(written, { ...window, samples: samples.subarray(0, used) }, offset),
      used,
    };
  }

  /** The words to keep, and where the next window starts if they tell. */
  private async settle(
    { samples, isLast, loudness, hearing, language, task }: Window,
    draft: Draft,
  ): Promise<{ written: Written; cut: number | undefined }> {
    const { generation, tokenizer } = this.model;
    const kinds: TokenKinds = {
      firstTimestamp: generation.firstTimestamp,
      endsClause: (token) => /\p{Terminal_Punctuation}\p{P}*$/u.test(tokenizer.decode([token])),
      startsWord: (token) => tokenizer.decode([token]).startsWith(" "),
    };
    const { tokenCount, seconds, ending } = handoverOf(draft.tokens, kinds, samples.length / SAMPLE_RATE, isLast);
    const isText = (_: number, index: number): boolean => index < tokenCount && draft.tokens[index] < generation.end;
    const tokens = draft.tokens.filter(isText);
    const edges = await tokenEdges(this.model, hearing, task, tokens, Math.floor(seconds / FRAME_SECONDS));
    const count = edges && ending === "edge" ? countBeforeEdge(tokens, edges, kinds, seconds) : tokens.length;
    const kept = { tokens: tokens.slice(0, count), probabilities: draft.probabilities.filter(isText), edges };
    const written = wordsOf(
      kept,
      tokenizer,
      language,
      count < tokens.length ? (edges?.[count] ?? 0) : seconds,
      loudness,
    );
    const last = written.words.at(-1);
    if (ending === "recording") return { written, cut: seconds };
    if (last) return { written, cut: cutAfter(last.end, loudness) };
    return { written, cut: edges && count < tokens.length ? cutBefore(edges[1]) : undefined };
  }

  private async segmentsOf(
    written: Written,
    { samples, language, loudness }: Window,
    offset: number,
  ): Promise<Segment[]> {
    if (written.words.length === 0) return [];
    const { aligner } = this.options;
    if (aligner?.isEnglishOnly) checkEnglish(language);
    this.language = language;
    const timed = aligner ? await retimed(written, aligner.model, samples, language, loudness) : written.words;
    const words = timed.map((word) => ({
      ...word,
      start: rounded(offset + word.start),
      end: rounded(offset + word.end),
    }));
    let next = 0;
    return written.passages.map(({ text, words: { length } }) => {
      next += length;
      return segmentOf(text, words.slice(next - length, next));
    });
  }
}
