/** Places where the text and the greedy decoding agree beyond doubt, so that the search can be cut there. */
import { countBefore } from "../../core/arrays.js";
import type { Emissions } from "./emissions.js";
import type { Cut, Target } from "./lattice.js";

const AMBIGUOUS = -1;

/**
 * The starts of words between two cuts whose `reach` letters on either side occur once in the text and once in what was
 * heard. Of those, the most that lie in the same order in both.
 */
export function anchorsBetween(
  from: Cut,
  to: Cut,
  targets: readonly Target[],
  emissions: Emissions,
  reach: number,
): Cut[] {
  const spellings = targets.slice(from.word, to.word).map(({ letters }) => asText(letters));
  const written = spellings.join("");
  const words = new Map<string, number>();
  let offset = 0;
  spellings.forEach(({ length }, index) => {
    const context = written.slice(Math.max(offset - reach, 0), offset + reach);
    if (length > 0) words.set(context, words.has(context) ? AMBIGUOUS : from.word + index);
    offset += length;
  });

  const first = emissions.heardBefore(from.frame);
  const heard = asText(emissions.heard.labels.slice(first, emissions.heardBefore(to.frame)));
  const frames = new Map<number, number>();
  for (let letter = reach; letter + reach <= heard.length; letter++) {
    const word = words.get(heard.slice(letter - reach, letter + reach)) ?? AMBIGUOUS;
    if (word !== AMBIGUOUS) frames.set(word, frames.has(word) ? AMBIGUOUS : emissions.heard.frames[first + letter]);
  }
  return longestRising(
    Array.from(frames, ([word, frame]) => ({ word, frame })).filter(({ frame }) => frame !== AMBIGUOUS),
  );
}

/** One code unit for each label, so that runs of them can be keys. */
const asText = (labels: readonly number[]): string => labels.map((label) => String.fromCharCode(label)).join("");

/** Of cuts in the order of their frames, the most whose words rise too. */
function longestRising(cuts: readonly Cut[]): Cut[] {
  // `ends[n]` is the cut with the earliest word that ends a chain of `n + 1`.
  const ends: number[] = [];
  const previous = cuts.map(({ word }, index) => {
    const length = countBefore(ends.length, (place) => cuts[ends[place]].word < word);
    ends[length] = index;
    return length > 0 ? ends[length - 1] : undefined;
  });
  const chain: Cut[] = [];
  for (let index = ends.at(-1); index !== undefined; index = previous[index]) chain.push(cuts[index]);
  return chain.reverse();
}
