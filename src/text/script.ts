/** Cuts the text that is to be aligned into passages, which are its sentences or its cues, and those into words. */
import { invalidArgument, OssicleError } from "../core/errors.js";
import { ABBREVIATIONS } from "./reading/english.js";
import { readSubtitles } from "./subtitles/read.js";
import type { CueSource } from "./transcript.js";

export interface ScriptWord {
  readonly text: string;
  /** Whether it stands in brackets, as a note such as "[music]" does. */
  readonly isAside: boolean;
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
export const MOST_CHARACTERS = 20_000_000;

const UNSPACED =
  /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}\p{sc=Tibetan}]/u;
/** `Intl.Segmenter` takes time that grows with the square of the length, so it gets a clause at a time. */
const CLAUSE = /.{1,500}?(?:[。！？、，；][\p{Pe}\p{Pf}。！？]*|$)|.{500}/gsu;
const SENTENCE_END = /[\p{Sentence_Terminal}…][\p{Pe}\p{Pf}\p{Pi}"'_*]*$/u;
const ASIDES = { prose: /\[[^[\]]{0,200}\]/g, cue: /\[[^[\]]{0,200}\]|\([^()]{0,200}\)/g };

interface Token extends ScriptWord {
  readonly start: number;
  readonly end: number;
}

/** The checks that take no time. */
export function checkText(source: string): void {
  if (typeof source !== "string") throw invalidArgument("The text", "a string", source);
  if (source.length > MOST_CHARACTERS)
    throw textError(`it has more than ${MOST_CHARACTERS} characters. Align it in parts`);
  if (source.includes("\0")) throw textError("it holds NUL characters. Save it as plain UTF-8 text");
}

export function parseScript(source: string, language?: string): Script {
  checkText(source);
  const content = source.replace(/^\ufeff/, "").replaceAll(/\r\n?/g, "\n");
  const segmenter = new Intl.Segmenter(language, { granularity: "word" });
  const cues = readSubtitles(content);
  const passages =
    cues?.map(({ text, cue }) => ({ text, cue, words: tokensOf(text, ASIDES.cue, segmenter) })) ??
    sentencesOf(content, tokensOf(content, ASIDES.prose, segmenter));
  if (passages.every(({ words }) => words.length === 0)) throw textError("it has no words");
  return { text: collapsed(cues?.map(({ text }) => text).join(" ") ?? content), passages };
}

export const endsSentence = (word: string): boolean => SENTENCE_END.test(word.slice(-8)) && !isAbbreviation(word);

const textError = (problem: string): OssicleError => new OssicleError("BAD_TEXT", `Cannot align the text: ${problem}.`);
const collapsed = (text: string): string => text.trim().replaceAll(/\s+/g, " ");

/** Titles, and initials other than the word "I". */
function isAbbreviation(word: string): boolean {
  const bare = /^\p{P}*([\p{L}.]{1,8})\.$/u.exec(word)?.[1] ?? "";
  return ABBREVIATIONS.has(bare.toLowerCase()) || /^(?!I$)\p{Lu}(\.\p{Lu})*$/u.test(bare);
}

function tokensOf(text: string, asides: RegExp, segmenter: Intl.Segmenter): Token[] {
  const masked = text.replaceAll(asides, (aside) => " ".repeat(aside.length));
  return Array.from(text.matchAll(/\S+/g)).flatMap(({ 0: run, index }) => {
    let end = index;
    return (UNSPACED.test(run) ? dictionaryWords(run, segmenter) : [run]).map((word) => {
      const start = end;
      end += word.length;
      return { text: word, start, end, isAside: /\p{L}/u.test(word) && !/\p{L}/u.test(masked.slice(start, end)) };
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

function sentencesOf(text: string, tokens: readonly Token[]): Passage[] {
  // Prose may be wrapped anywhere. A text with next to no full stops has only its lines to go by.
  const lineCount = text.split(/\n+/).length;
  const lineBreak = tokens.filter((token) => endsSentence(token.text)).length < lineCount / 8 ? /\n/ : /\n\s*\n/;
  const continuation = /\p{Lu}/u.test(text) ? /^(\p{P}*\p{Ll}|[\p{Pe}\p{Pf}]+$)/u : /^[\p{Pe}\p{Pf}]+$/u;
  const passages: Passage[] = [];
  let first = 0;
  tokens.forEach((token, index) => {
    const next = tokens.at(index + 1);
    const hasStop =
      endsSentence(token.text) ||
      (/^[\p{Pe}\p{Pf}]+$/u.test(token.text) && endsSentence(tokens[index - 1]?.text ?? ""));
    if (next && !lineBreak.test(text.slice(token.end, next.start)) && (!hasStop || continuation.test(next.text)))
      return;
    passages.push({
      text: collapsed(text.slice(tokens[first].start, token.end)),
      words: tokens.slice(first, index + 1),
    });
    first = index + 1;
  });
  return passages;
}
