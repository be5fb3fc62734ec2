/** Transcripts in OpenAI's response formats, and in our own. */
import { deflateSync } from "node:zlib";
import { mean } from "../core/arrays.js";
import { type Format, type FormatOptions, formatTranscript } from "../text/formats.js";
import type { Segment, Transcript, Word } from "../text/transcript.js";

const PLAIN = "text/plain; charset=utf-8";

/** The formats that `formatTranscript` writes, by their names in a request. */
export const FILE_FORMATS = {
  text: ["txt", PLAIN],
  srt: ["srt", PLAIN],
  vtt: ["vtt", "text/vtt; charset=utf-8"],
  ass: ["ass", PLAIN],
  textgrid: ["textgrid", PLAIN],
  ctm: ["ctm", PLAIN],
} satisfies Record<string, [Format, string]>;

export type FileFormat = keyof typeof FILE_FORMATS;

/** A score of 0 would be a log probability that JSON cannot hold. */
const MIN_SCORE = 0.001;
const LANGUAGE_NAMES = new Intl.DisplayNames("en", { type: "language" });

const logProbabilityOf = ({ score }: Word): number => Math.log(Math.max(score, MIN_SCORE));
const wordsOf = (segments: readonly Segment[]): Word[] => segments.flatMap(({ words }) => words);

/** A file has no place for warnings, so a header lists their codes. */
export function fileResponse(transcript: Transcript, name: FileFormat, options: FormatOptions): Response {
  const [[format, type], codes] = [FILE_FORMATS[name], new Set(transcript.warnings.map(({ code }) => code))];
  const headers = { "content-type": type, ...(codes.size > 0 && { "ossicle-warnings": [...codes].join(", ") }) };
  return new Response(formatTranscript(transcript, format, options), { headers });
}

/** Each word stands for a token. */
export function logprobsOf(segments: readonly Segment[]): { token: string; logprob: number; bytes: number[] }[] {
  return wordsOf(segments).map((word) => ({
    token: word.word,
    logprob: logProbabilityOf(word),
    bytes: [...Buffer.from(word.word)],
  }));
}

/** What the `json` format and the last event of a stream have in common. */
export function summaryOf({ text, segments, warnings }: Transcript, withLogprobs: boolean): { text: string } {
  const codes = new Set(segments.flatMap(({ language }) => language ?? []));
  return {
    text,
    ...(codes.size > 0 && { languages: Array.from(codes, (code) => ({ code })) }),
    ...(withLogprobs && { logprobs: logprobsOf(segments) }),
    ...(warnings.length > 0 && { warnings }),
  };
}

export const usageOf = (seconds: number): object => ({ type: "duration", seconds: Math.ceil(seconds) });

export function verboseOf(transcript: Transcript, task: string, granularities: readonly string[]): object {
  const { text, duration, segments, warnings } = transcript;
  const language = task === "translate" ? "en" : transcript.language;
  return {
    task,
    language: (language && LANGUAGE_NAMES.of(language)?.toLowerCase()) ?? "unknown",
    duration,
    text,
    ...((granularities.length === 0 || granularities.includes("segment")) && {
      segments: segments.map(verboseSegment),
    }),
    ...(granularities.includes("word") && {
      words: wordsOf(segments).map(({ word, start, end }) => ({ word, start, end })),
    }),
    usage: usageOf(duration),
    ...(warnings.length > 0 && { warnings }),
  };
}

/** The clients' types require the last four, which describe Whisper's own decoder. */
function verboseSegment({ start, end, text, words }: Segment, id: number): object {
  return {
    id,
    start,
    end,
    text,
    avg_logprob: mean(words.map(logProbabilityOf)),
    compression_ratio: Buffer.byteLength(text) / deflateSync(text).length,
    seek: 0,
    tokens: [],
    temperature: 0,
    no_speech_prob: 0,
  };
}
