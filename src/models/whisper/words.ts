/** From tokens to timed words. */

import type { Loudness } from "../../audio/loudness.js";
import { proseOf } from "../../text/script.js";
import { rounded, type SpacedWord } from "../../text/transcript.js";
import { withoutPauses } from "../boundaries.js";
import type { DecodeResult } from "./decode.js";
import type { WhisperTokenizer } from "./tokenizer.js";

/** A token, or the tokens that share a character's bytes. */
export interface Piece {
  readonly text: string;
  readonly tokens: readonly number[];
  readonly probability: number;
}

/** A character has at most this many bytes, and so tokens. */
const MAX_TOKENS_PER_CHARACTER = 4;

export function piecesOf(
  { tokens, probabilities }: Pick<DecodeResult, "tokens" | "probabilities">,
  tokenizer: WhisperTokenizer,
): Piece[] {
  const pieces: Piece[] = [];
  for (let [first, next] = [0, 1]; next <= tokens.length; next++) {
    const text = tokenizer.decode(tokens.slice(first, next));
    if (text.endsWith("\ufffd") && next < tokens.length && next - first < 2 * MAX_TOKENS_PER_CHARACTER) continue;
    pieces.push({
      text,
      tokens: tokens.slice(first, next),
      probability: Math.min(...probabilities.slice(first, next)),
    });
    first = next;
  }
  return pieces;
}

/** `boundaries` has the start of each token, and then the end of the last. */
export function wordsOf(
  pieces: readonly Piece[],
  boundaries: readonly number[],
  language: string,
  loudness: Loudness,
): SpacedWord[] {
  const [text, letters] = [pieces.map((piece) => piece.text).join(""), lettersOf(pieces, boundaries)];
  return proseOf(text, language)
    .flatMap((sentence) => sentence.words)
    .map(({ text: word, start: offset }) => {
      // Punctuation is emitted during a pause, so it is left out of the word's times.
      const { index = 0, 0: core = word } = /[\p{L}\p{N}\p{S}%](.*[\p{L}\p{M}\p{N}\p{S}%])?/su.exec(word) ?? {};
      const own = letters.slice(offset + index, offset + index + core.length);
      return {
        word,
        space: /\S/.test(text[offset - 1] ?? "") ? "" : " ",
        ...withoutPauses({ start: own[0].start, end: own[own.length - 1].end }, loudness),
        score: rounded(own.reduce((total, { probability }) => total + probability, 0) / own.length),
      };
    });
}

/** An entry for each UTF-16 unit of the text. Those of one piece share its time evenly. */
function lettersOf(
  pieces: readonly Piece[],
  boundaries: readonly number[],
): { start: number; end: number; probability: number }[] {
  let next = 0;
  return pieces.flatMap(({ text, tokens, probability }) => {
    const [start, end, spaces] = [
      boundaries[next],
      boundaries[next + tokens.length],
      text.length - text.trimStart().length,
    ];
    next += tokens.length;
    const timeOf = (index: number): number =>
      start + ((end - start) * Math.max(index - spaces, 0)) / Math.max(text.length - spaces, 1);
    return Array.from({ length: text.length }, (_, index) => ({
      start: timeOf(index),
      end: timeOf(index + 1),
      probability,
    }));
  });
}
