/** From timed tokens to timed words and sentences. */
import type { Loudness } from "../../audio/loudness.js";
import type { TextCodec } from "../../models/whisper/load.js";
import { type Passage, proseOf } from "../../text/script.js";
import { rounded, type Word } from "../../text/transcript.js";
import { Boundaries, withoutPauses } from "../boundaries.js";

export interface TimedTokens {
  readonly tokens: readonly number[];
  readonly probabilities: readonly number[];
  /** The start of each token, and then the end of the last. Absent if they could not be timed. */
  readonly edges: readonly number[] | undefined;
}

/** The sentences, and all their words in order. */
export interface Written {
  readonly passages: Passage[];
  readonly words: Word[];
}

/** A UTF-16 unit of the text. Those of one token share its time evenly. */
interface Letter {
  readonly start: number;
  readonly end: number;
  readonly probability: number;
}

/** A character has at most this many bytes, and so tokens. */
const MOST_TOKENS_PER_CHARACTER = 4;

/** The words lie within `seconds`. */
export function wordsOf(
  timed: TimedTokens,
  tokenizer: TextCodec,
  language: string,
  seconds: number,
  loudness: Loudness,
): Written {
  const edges =
    timed.edges ??
    [...timed.tokens.keys(), timed.tokens.length].map((index) => (seconds * index) / timed.tokens.length);
  const { text, letters } = spell({ ...timed, edges }, tokenizer);
  const passages = proseOf(text, language);
  const cores = passages
    .flatMap((passage) => passage.words)
    .map(({ text: word, start: offset }) => {
      // Punctuation is written during the pause that it stands for.
      const { index = 0, 0: core = word } = /[\p{L}\p{N}\p{S}%](.*[\p{L}\p{M}\p{N}\p{S}%])?/su.exec(word) ?? {};
      const own = letters.slice(offset + index, offset + index + core.length);
      const score = rounded(own.reduce((total, { probability }) => total + probability, 0) / own.length);
      return { word, score, ...withoutPauses({ start: own[0].start, end: own[own.length - 1].end }, loudness) };
    });
  const boundaries = new Boundaries(loudness);
  const words = cores.map(({ word, score }, index): Word => {
    const extent = boundaries.refine(cores[index], cores[index - 1], cores[index + 1], seconds);
    return { word, ...extent, score, ...(!timed.edges && { estimated: true }) };
  });
  return { passages, words };
}

function spell(
  { tokens, probabilities, edges }: TimedTokens & { edges: readonly number[] },
  tokenizer: TextCodec,
): { text: string; letters: Letter[] } {
  const letters: Letter[] = [];
  let [text, first] = ["", 0];
  for (let next = 1; next <= tokens.length; next++) {
    const piece = tokenizer.decode(tokens.slice(first, next));
    if (piece.endsWith("\ufffd") && next < tokens.length && next - first < 2 * MOST_TOKENS_PER_CHARACTER) continue;
    const [spaces, probability] = [
      piece.length - piece.trimStart().length,
      Math.min(...probabilities.slice(first, next)),
    ];
    const timeOf = (index: number): number =>
      edges[first] + ((edges[next] - edges[first]) * Math.max(index - spaces, 0)) / Math.max(piece.length - spaces, 1);
    for (let index = 0; index < piece.length; index++)
      letters.push({ start: timeOf(index), end: timeOf(index + 1), probability });
    text += piece;
    first = next;
  }
  return { text, letters };
}
