/** Splits a segment into phrases, at pauses and punctuation. */
import { endsSentence } from "./sentences.js";
import type { Segment, SpacedWord } from "./transcript.js";

/** The terms of a break's score, in equivalent seconds of pause. */
const BREAK_SCORE = { sentence: 1, clause: 0.4, balance: 0.3 };

export function spacedWords({ text, words }: Segment): SpacedWord[] {
  let end = 0;
  return words.map((word, index) => {
    const isJoined = index > 0 && text.startsWith(word.word, end);
    end = Math.max(text.indexOf(word.word, end), 0) + word.word.length;
    return { ...word, space: isJoined ? "" : " " };
  });
}

export const textOf = (words: readonly SpacedWord[]): string =>
  words.map(({ word, space }, index) => (index > 0 ? space : "") + word).join("");

/** Splits the words recursively at their best break, until each run `fits` or is one word. */
export function phrasesOf(words: SpacedWord[], fits: (run: readonly SpacedWord[]) => boolean): SpacedWord[][] {
  if (words.length <= 1 || fits(words)) return [words];
  // A break far from the middle would leave a tiny fragment, and make the recursion deep.
  const margin = Math.ceil(words.length / 8);
  let [best, bestScore] = [margin, -Infinity];
  for (let next = margin; next <= words.length - margin; next++) {
    const { word, end } = words[next - 1];
    const punctuation = endsSentence(word) ? BREAK_SCORE.sentence : /\p{P}$/u.test(word) ? BREAK_SCORE.clause : 0;
    const score = words[next].start - end + punctuation - BREAK_SCORE.balance * Math.abs((2 * next) / words.length - 1);
    if (score > bestScore) [best, bestScore] = [next, score];
  }
  return [words.slice(0, best), words.slice(best)].flatMap((half) => phrasesOf(half, fits));
}
