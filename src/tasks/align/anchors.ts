/** Anchors: points where the text and the greedy decoding agree unambiguously, so that the search can be cut there. */
import { partitionPoint } from "../../core/arrays.js";
import type { Emissions } from "./emissions.js";
import type { Cut, Target } from "./lattice.js";

const AMBIGUOUS = -1;

/**
 * As in patience diff: the word starts whose `contextLength` letters on either side occur once in the text and once in
 * the greedy decoding, and of those the longest subsequence that has the same order in both.
 */
export function anchorsBetween(
  from: Cut,
  to: Cut,
  targets: readonly Target[],
  emissions: Emissions,
  contextLength: number,
): Cut[] {
  const spellings = targets.slice(from.word, to.word).map(({ labels }) => asText(labels));
  const written = spellings.join("");
  const words = new Map<string, number>();
  let offset = 0;
  spellings.forEach(({ length }, index) => {
    const context = written.slice(Math.max(offset - contextLength, 0), offset + contextLength);
    if (length > 0) words.set(context, words.has(context) ? AMBIGUOUS : from.word + index);
    offset += length;
  });

  const first = emissions.greedyLettersBefore(from.frame);
  const decoded = asText(emissions.greedy.labels.slice(first, emissions.greedyLettersBefore(to.frame)));
  const frames = new Map<number, number>();
  for (let letter = contextLength; letter + contextLength <= decoded.length; letter++) {
    const word = words.get(decoded.slice(letter - contextLength, letter + contextLength)) ?? AMBIGUOUS;
    if (word !== AMBIGUOUS) frames.set(word, frames.has(word) ? AMBIGUOUS : emissions.greedy.frames[first + letter]);
  }
  return longestIncreasing(
    Array.from(frames, ([word, frame]) => ({ word, frame })).filter(({ frame }) => frame !== AMBIGUOUS),
  );
}

/** One code unit for each label, so that n-grams can be keys of a map. */
const asText = (labels: readonly number[]): string => labels.map((label) => String.fromCharCode(label)).join("");

/** The longest increasing subsequence by word, of cuts in frame order, by patience sorting. */
function longestIncreasing(cuts: readonly Cut[]): Cut[] {
  // `ends[n]` is the cut with the earliest word that ends a chain of `n + 1`.
  const ends: number[] = [];
  const previous = cuts.map(({ word }, index) => {
    const length = partitionPoint(ends.length, (place) => cuts[ends[place]].word < word);
    ends[length] = index;
    return length > 0 ? ends[length - 1] : undefined;
  });
  const chain: Cut[] = [];
  for (let index = ends.at(-1); index !== undefined; index = previous[index]) chain.push(cuts[index]);
  return chain.reverse();
}
