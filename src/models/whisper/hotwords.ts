/**
 * Hotwords in the prompt give Whisper their spellings, but it may also recite them in place of the speech. So a window
 * is decoded with and without them, and the plain text takes from the other only hotwords for what it spelt otherwise.
 */
import { diffArrays } from "diff";
import { distance } from "fastest-levenshtein";
import { normalisedWords } from "../../text/error-rate.js";
import type { Piece } from "./words.js";

/** The share of letters in which a hotword may differ from the words that it replaces. */
const MOST_DIFFERENCE = 0.6;

export function withHotwords(plain: Piece[], prompted: Piece[], hotwords: readonly string[]): Piece[] {
  const isHot = piecesOfHotwords(prompted, hotwords);
  // Punctuation would match by chance, and part a hotword from the words that it stands for.
  const comparator = (a: Piece, b: Piece): boolean => a.text === b.text && !isHot.has(b) && /\p{L}/u.test(a.text);
  const changes = diffArrays(plain, prompted, { comparator });
  let next = 0;
  return changes.flatMap(({ added, removed, count }, index) => {
    if (added) return [];
    const own = plain.slice(next, next + count);
    next += count;
    const offered = removed && changes[index + 1]?.added ? changes[index + 1].value : [];
    return offered.some((piece) => isHot.has(piece)) && areAlike(own, offered) ? offered : own;
  });
}

function piecesOfHotwords(pieces: readonly Piece[], hotwords: readonly string[]): Set<Piece> {
  const owners = pieces.flatMap((piece) => new Array<Piece>(piece.text.toLowerCase().length).fill(piece));
  const text = pieces.map((piece) => piece.text.toLowerCase()).join("");
  const found = new Set<Piece>();
  for (const word of hotwords.flatMap(normalisedWords)) {
    for (let at = text.indexOf(word); at >= 0; at = text.indexOf(word, at + 1))
      for (const piece of owners.slice(at, at + word.length)) found.add(piece);
  }
  return found;
}

function areAlike(...texts: [Piece[], Piece[]]): boolean {
  const [a, b] = texts.map((pieces) => normalisedWords(pieces.map(({ text }) => text).join("")).join(""));
  return distance(a, b) <= MOST_DIFFERENCE * Math.max(a.length, b.length);
}
