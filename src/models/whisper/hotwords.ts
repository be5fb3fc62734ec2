/**
 * Hotwords in the prompt give Whisper their spellings, but it may also hallucinate them. So a passage is decoded with
 * and without them, the two texts are diffed, and only hotwords that replace similar words are taken.
 */
import { diffArrays } from "diff";
import { distance } from "fastest-levenshtein";
import { maxBy, runsOf } from "../../core/arrays.js";
import { normalisedWords } from "../../text/error-rate.js";
import type { Piece } from "./words.js";

/** The largest normalised edit distance between a hotword and the words that it replaces. */
const MAX_DIFFERENCE = 0.6;
/** The most pieces that one hotword replaces. */
const MAX_PIECES = 24;
/** Where the text on both sides belongs to one word. Scripts without capitals mostly have no spaces either. */
const [WORD_BEFORE, WORD_AFTER] = [/[\p{Cased}\p{N}]['’]?$/u, /^['’]?[\p{Cased}\p{N}]/u];

const textOf = (pieces: readonly Piece[]): string => pieces.map(({ text }) => text).join("");

const lettersOf = (text: string): string => normalisedWords(text).join("");

/** The prompt, and then the hotwords. If not all fit, those go first that the `plain` text comes closest to. */
export function promptWithHotwords(
  prompt: string,
  hotwords: readonly string[],
  plain: readonly Piece[],
  fits: (text: string) => boolean,
): string {
  // The full stop closes the list, which the model would otherwise go on with.
  const withList = (list: readonly string[]): string =>
    list.length > 0 ? `${prompt.trim()} ${list.map((phrase) => phrase.trim()).join(", ")}.` : prompt;
  if (fits(withList(hotwords))) return withList(hotwords);
  const letters = lettersOf(textOf(plain));
  const differenceOf = (own: string): number =>
    Math.min(own.length, ...Array.from(letters, (_, at) => distance(own, letters.slice(at, at + own.length)))) /
    own.length;
  const ranked = hotwords
    .map((phrase) => ({ phrase, difference: differenceOf(lettersOf(phrase) || phrase) }))
    .sort((a, b) => a.difference - b.difference)
    .map(({ phrase }) => phrase);
  return withList(
    ranked.slice(
      0,
      ranked.findIndex((_, last) => !fits(withList(ranked.slice(0, last + 1)))),
    ),
  );
}

export function withHotwords(plain: Piece[], prompted: Piece[], hotwords: readonly string[]): Piece[] {
  const hot = piecesOfHotwords(prompted, hotwords);
  // Punctuation would match by chance, and separate a hotword from the words that it replaces.
  const comparator = (a: Piece, b: Piece): boolean => a.text === b.text && !hot.has(b) && /\p{L}/u.test(a.text);
  const changes = diffArrays(plain, prompted, { comparator });
  let next = 0;
  return changes.flatMap(({ added, removed, count }, index) => {
    if (added) return [];
    const own = plain.slice(next, next + count);
    next += count;
    const offered = removed && changes[index + 1]?.added ? changes[index + 1].value : [];
    return runsOf(offered, (piece, before) => hot.has(piece) === hot.has(before))
      .filter(([first]) => hot.has(first))
      .reduce(replaceClosest, own);
  });
}

/** The pieces of hotwords that occur as whole words. A possessive ending may follow. */
function piecesOfHotwords(pieces: readonly Piece[], hotwords: readonly string[]): Set<Piece> {
  const owners = pieces.flatMap((piece) => new Array<Piece>(piece.text.toLowerCase().length).fill(piece));
  const text = pieces.map((piece) => piece.text.toLowerCase()).join("");
  const found = new Set<Piece>();
  for (const word of hotwords.flatMap(normalisedWords)) {
    for (let at = text.indexOf(word); at >= 0; at = text.indexOf(word, at + 1)) {
      const isPart = [text[at - 1], text[at + word.length]].some((letter = "") => /[\p{Cased}\p{N}]/u.test(letter));
      if (!isPart) for (const piece of owners.slice(at, at + word.length)) found.add(piece);
    }
  }
  return found;
}

/** With `hotword` in place of the words that are most like it, if any are. */
function replaceClosest(pieces: Piece[], hotword: readonly Piece[]): Piece[] {
  const boundaries = [...pieces.keys(), pieces.length].filter(
    (index) => !(WORD_BEFORE.test(pieces[index - 1]?.text ?? "") && WORD_AFTER.test(pieces[index]?.text ?? "")),
  );
  const hasLetters = (index: number): boolean => lettersOf(pieces[index].text) !== "";
  const ranges = boundaries.flatMap((from) =>
    boundaries
      .filter((to) => to > from && to - from <= MAX_PIECES && hasLetters(from) && hasLetters(to - 1))
      .map((to) => {
        const [a, b] = [pieces.slice(from, to), hotword].map(textOf).map(lettersOf);
        return { from, to, difference: distance(a, b) / Math.max(a.length, b.length) };
      }),
  );
  if (ranges.length === 0) return pieces;
  const { from, to, difference } = maxBy(ranges, (range) => -range.difference);
  if (difference > MAX_DIFFERENCE) return pieces;
  const text = (pieces[from].text.startsWith(" ") ? " " : "") + hotword[0].text.trimStart();
  return pieces.toSpliced(from, to - from, { ...hotword[0], text }, ...hotword.slice(1));
}
