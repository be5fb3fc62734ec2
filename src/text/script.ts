/** Cuts the text that is to be aligned into passages, which are its sentences or its cues, and those into words. */
import { invalidArgument, OssicleError } from "../core/errors.js";
import { sentencesOf, type Token } from "./sentences.js";
import { readSubtitles } from "./subtitles/read.js";
import type { CueSource } from "./transcript.js";
import { unsupportedFormatOf } from "./unsupported-formats.js";

export interface ScriptWord extends Token {
  readonly text: string;
  /** Whether it stands in brackets, as a note such as "[music]" does. */
  readonly isAnnotation: boolean;
}

export interface Passage {
  readonly text: string;
  readonly words: readonly ScriptWord[];
  readonly cue?: CueSource;
}

export interface Script {
  readonly text: string;
  readonly passages: readonly Passage[];
}

/** About 400 hours of speech. */
export const MAX_CHARACTERS = 20_000_000;
/** A longer text takes seconds to prepare, so it must not be more than some 70 times what the audio can hold. */
export const LONG_TEXT_CHARACTERS = 1_000_000;
const MAX_CHARACTERS_PER_SECOND = 1000;

const UNSPACED =
  /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}\p{sc=Tibetan}]/u;
/** `Intl.Segmenter` takes time that grows with the square of the length, so it gets a clause at a time. */
const CLAUSE = /.{1,500}?(?:[。！？、，；][\p{Pe}\p{Pf}。！？]{0,8}|$)|.{500}/gsu;
/** A white-space-delimited token. The spaces that group a number's digits do not split it. */
const RUN = /\S+(?:(?<=\d)[\u00a0\u2009\u202f]\d{3}\S*){0,5}/g;
const ASIDES = { prose: /\[[^[\]]{0,200}\]/g, cue: /\[[^[\]]{0,200}\]|\([^()]{0,200}\)/g };

/** Without notes such as "[noise]", which nobody said. */
export const withoutAnnotations = (text: string): string => text.replaceAll(ASIDES.prose, " ");

/** The cheap checks, which need no parsing. */
export function checkText(source: string): void {
  if (typeof source !== "string") throw invalidArgument("The text", "a string", source);
  if (source.length > MAX_CHARACTERS)
    throw textError(`it has more than ${MAX_CHARACTERS} characters. Align it in parts`);
  if (source.includes("\0")) throw textError("it holds NUL characters. Save it as plain UTF-8 text");
}

/** `seconds` is the length of the audio, if that is known. */
export function parseScript(source: string, language = "en", seconds = Infinity): Script {
  checkText(source);
  const content = source.replace(/^\ufeff/, "").replaceAll(/\r\n?/g, "\n");
  const cues = readSubtitles(content);
  const format = cues ? undefined : unsupportedFormatOf(content);
  if (format) throw textError(`it is ${format}, which is not read. Convert it to plain text, SRT, VTT or ASS`);
  const plain = cues?.map(({ text }) => text).join(" ") ?? content;
  if (plain.length > Math.max(LONG_TEXT_CHARACTERS, MAX_CHARACTERS_PER_SECOND * seconds))
    throw textError(
      `it has ${plain.length} characters for ${Math.ceil(seconds)} s of audio. Give the part that is spoken`,
    );
  const segmenter = new Intl.Segmenter(language, { granularity: "word" });
  const passages =
    cues?.map(({ text, cue }) => ({ text, cue, words: tokensOf(text, ASIDES.cue, segmenter) })) ??
    proseOf(content, language);
  if (passages.every(({ words }) => words.length === 0)) throw textError("it has no words");
  return { text: collapsed(plain), passages };
}

/** The sentences of a text that is known to be prose. */
export function proseOf(text: string, language: string): Passage[] {
  const tokens = tokensOf(text, ASIDES.prose, new Intl.Segmenter(language, { granularity: "word" }));
  return sentencesOf(text, tokens, language).map((words) => ({
    text: collapsed(text.slice(words[0].start, words[words.length - 1].end)),
    words,
  }));
}

const textError = (problem: string): OssicleError => new OssicleError("BAD_TEXT", `Cannot align the text: ${problem}.`);
const collapsed = (text: string): string => text.trim().replaceAll(/[^\S\u00a0\u2009\u202f]+/g, " ");

function tokensOf(text: string, asides: RegExp, segmenter: Intl.Segmenter): ScriptWord[] {
  const masked = text.replaceAll(asides, (aside) => " ".repeat(aside.length));
  return Array.from(text.matchAll(RUN)).flatMap(({ 0: run, index }) => {
    let end = index;
    return (UNSPACED.test(run) ? dictionaryWords(run, segmenter) : [run]).map((word) => {
      const start = end;
      end += word.length;
      const spokenText = masked.slice(start, end).trim();
      return {
        text: word,
        spokenText,
        start,
        end,
        isAnnotation: spokenText !== word && !/[\p{L}\p{N}]/u.test(spokenText),
      };
    });
  });
}

/** Punctuation stays with the word before it, unless it opens a quotation. */
function dictionaryWords(run: string, segmenter: Intl.Segmenter): string[] {
  const words: string[] = [];
  let isOpen = false;
  for (const clause of run.match(CLAUSE) ?? []) {
    for (const { segment, isWordLike } of segmenter.segment(clause)) {
      const opens = /[\p{Ps}\p{Pi}]/u.test(segment);
      if (words.length === 0 || (!isOpen && (isWordLike || opens))) words.push(segment);
      else words[words.length - 1] += segment;
      isOpen = opens;
    }
  }
  return words;
}
