import { distance } from "fastest-levenshtein";

/** Levenshtein distances from a reference: substitutions, deletions and insertions. */
export interface ErrorCounts {
  /** In the reference. */
  words: number;
  wordErrors: number;
  /** In the reference, the spaces between words included. */
  characters: number;
  characterErrors: number;
}

const WORD = /[\p{L}\p{M}\p{N}]+(?:'[\p{L}\p{M}\p{N}]+)*/gu;

/** The words of a text in lower case. Punctuation and symbols separate them, except an apostrophe within a word. */
export function normalisedWords(text: string): string[] {
  const plain = text
    .normalize("NFC")
    .toLowerCase()
    .replaceAll(/[’ʼ]/g, "'")
    .replaceAll(/(?!\u200b)\p{Cf}/gu, "");
  return plain.match(WORD) ?? [];
}

export interface ErrorRates extends ErrorCounts {
  /** Word error rate: word errors divided by reference words. It can exceed 1. */
  wer: number;
  /** Character error rate. */
  cer: number;
}

export function ratesOf(counts: readonly ErrorCounts[]): ErrorRates {
  const total = (key: keyof ErrorCounts): number => counts.reduce((sum, each) => sum + each[key], 0);
  const [words, wordErrors] = [total("words"), total("wordErrors")];
  const [characters, characterErrors] = [total("characters"), total("characterErrors")];
  const [wer, cer] = [wordErrors / Math.max(words, 1), characterErrors / Math.max(characters, 1)];
  return { wer, cer, words, wordErrors, characters, characterErrors };
}

export function countErrors(reference: string, hypothesis: string): ErrorCounts {
  const words = [reference, hypothesis].map(normalisedWords);
  const characters = words.map((each) => [...each.join(" ")]);
  return {
    words: words[0].length,
    wordErrors: editDistance(words[0], words[1]),
    characters: characters[0].length,
    characterErrors: editDistance(characters[0], characters[1]),
  };
}

/** The library compares strings, so each symbol of the reference becomes one code unit. All others share another. */
function editDistance(reference: readonly string[], hypothesis: readonly string[]): number {
  const codes = new Map([...new Set(reference)].map((symbol, index) => [symbol, String.fromCharCode(index + 1)]));
  const spelt = (symbols: readonly string[]): string => symbols.map((symbol) => codes.get(symbol) ?? "\0").join("");
  return distance(spelt(reference), spelt(hypothesis));
}
