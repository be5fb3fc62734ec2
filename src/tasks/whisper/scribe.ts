import { Loudness } from "../../audio/loudness.js";
import { checkInteger, OssicleError } from "../../core/errors.js";
import type { BeamOptions } from "../../ctc/beam/options.js";
import { notFinite } from "../../models/config.js";
import type { CtcModel } from "../../models/ctc-model.js";
import { FRAME_SAMPLES, Hearing, SAMPLE_RATE } from "../../models/whisper/hearing.js";
import type { WhisperModel } from "../../models/whisper/load.js";
import { Generator } from "../../tensor/random.js";
import { rounded, type Segment, segmentOf } from "../../text/transcript.js";
import { isSilent } from "../silence.js";
import { handoverOf } from "./cut.js";
import { decodeWindow } from "./decode.js";
import type { WhisperOptions } from "./options.js";
import { retimed } from "./retime.js";
import { tokenEdges } from "./token-times.js";
import { wordsOf } from "./words.js";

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
/** Whisper's codes where they differ from today's tags. */
const CODES: Readonly<Record<string, string>> = { nb: "no", jv: "jw", fil: "tl" };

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
    const { generation, tokenizer, config } = model;
    const { language, prompt = "", hotwords = [], beam = 1, fallback = true, seed = 0 } = options;
    checkInteger("For Whisper, the beam", beam, 1, WIDEST_BEAM);
    const [code] = language?.toLowerCase().split("-") ?? [];
    this.language = generation.languages.size === 0 ? (code ?? "en") : code && (CODES[code] ?? code);
    if (
      this.language &&
      !(generation.languages.size === 0 ? this.language === "en" : generation.languages.has(this.language))
    ) {
      throw new OssicleError(
        "UNSUPPORTED_MODEL",
        `This model does not know the language "${language}". It knows ${[...generation.languages.keys()].join(", ") || "en"}.`,
      );
    }

    const context = [prompt.trim(), hotwords.map((phrase) => phrase.trim()).join(", ")].filter(Boolean).join(" ");
    this.prompt = context ? [generation.previous, ...tokenizer.encode(` ${context}`)] : [];
    const most = config.max_target_positions >> 1;
    if (this.prompt.length > most) {
      throw new OssicleError(
        "UNSUPPORTED_MODEL",
        `The prompt and hotwords come to ${this.prompt.length} tokens, but this model takes ${most}. Shorten them.`,
      );
    }
    this.generator = fallback ? new Generator(seed) : undefined;
  }

  /** The sentences of a window that starts `offset` seconds in, and how many of its samples are done with. */
  async write(samples: Float32Array, offset: number, isLast: boolean): Promise<{ segments: Segment[]; used: number }> {
    const { model, options } = this;
    const { generation } = model;
    const nothing = {
      segments: [],
      used: isLast ? samples.length : Math.max(samples.length - OVERLAP_SECONDS * SAMPLE_RATE, samples.length >> 1),
    };
    if (isSilent(samples, SAMPLE_RATE)) return nothing;
    const loudness = new Loudness(SAMPLE_RATE);
    loudness.push(samples);
    using hearing = new Hearing(model, samples);
    const first = hearing.after(generation.start);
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
    const { beam = 1, signal } = options;
    const draft = await decodeWindow(model, hearing, {
      opening: [...this.prompt, ...task],
      withTimestamps,
      beam,
      generator: this.generator,
      isDoubted,
      signal,
    });
    if (isDoubted && draft.isUnlikely) return nothing;

    const { tokenCount, seconds } = handoverOf(
      draft.tokens,
      generation.firstTimestamp,
      samples.length / SAMPLE_RATE,
      isLast,
      loudness,
    );
    const used = Math.min(Math.round(seconds * SAMPLE_RATE), samples.length);
    const isText = (_: number, index: number): boolean => index < tokenCount && draft.tokens[index] < generation.end;
    const [tokens, probabilities] = [draft.tokens.filter(isText), draft.probabilities.filter(isText)];
    const edges = tokenEdges(model, hearing, task, tokens, Math.floor(used / FRAME_SAMPLES));
    const written = wordsOf({ tokens, probabilities, edges }, model.tokenizer, language, used / SAMPLE_RATE, loudness);
    if (written.words.length === 0) return { segments: [], used };

    if (options.aligner?.isEnglishOnly) checkEnglish(language);
    this.language = language;
    const timed = options.aligner
      ? retimed(written, options.aligner.model, samples.subarray(0, used), language, loudness)
      : written.words;
    const words = timed.map((word) => ({
      ...word,
      start: rounded(offset + word.start),
      end: rounded(offset + word.end),
    }));
    return {
      segments: written.passages.map(({ text, words: { length } }) => segmentOf(text, words.splice(0, length))),
      used,
    };
  }
}

export function checkEnglish(language: string): void {
  if (/^en\b/i.test(language)) return;
  const problem = `The speech is in the language "${language}", but the default model for aligning knows only English`;
  throw new OssicleError(
    "UNSUPPORTED_MODEL",
    `${problem}. Name a CTC model for it with --align-model (alignModel in the library).`,
  );
}
