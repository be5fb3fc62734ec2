/** Gives every word its times: those that were heard from their spikes, and the others from the room between those. */

import type { Boundaries } from "../../models/boundaries.js";
import { rounded, type Span } from "../../text/transcript.js";
import type { Emissions } from "./emissions.js";
import type { Placement, Target } from "./lattice.js";

export interface Recording {
  readonly emissions: Emissions;
  readonly frameSeconds: number;
  readonly duration: number;
  readonly boundaries: Boundaries;
}

/** What lies between two words that were heard, or between one and an end of the recording. */
export interface Gap extends Span {
  /** The words in it, which were not heard. */
  readonly firstWord: number;
  readonly endWord: number;
  /** How many letters were heard in it, and where. */
  readonly letterCount: number;
  readonly speech: Span | undefined;
}

/** The pace of slow speech. Words that were not heard take no more room than that. */
const SECONDS_PER_LETTER = 0.08;
/** Where there is no room, such words take a millisecond each from their neighbours, up to this much in all. */
const MAX_BORROWED_SECONDS = 0.02;

export function timeWords(
  targets: readonly Target[],
  placements: readonly (Placement | undefined)[],
  { emissions, frameSeconds, duration, boundaries }: Recording,
): { times: Span[]; gaps: Gap[] } {
  const inSeconds = ({ start, end }: Span): Span => ({ start: start * frameSeconds, end: end * frameSeconds });
  const heard = placements.flatMap((placement, word) =>
    placement ? { word, frames: placement, spikes: inSeconds(placement) } : [],
  );
  const strays = [...heard, undefined].map((next, index) => {
    const [first, end] = [heard[index - 1]?.frames.end ?? 0, next?.frames.start ?? emissions.frameCount].map((frame) =>
      emissions.heardBefore(frame),
    );
    const { frames } = emissions.heard;
    return {
      letterCount: end - first,
      speech: end > first ? inSeconds({ start: frames[first], end: frames[end - 1] + 1 }) : undefined,
    };
  });

  const times = new Array<Span>(targets.length);
  heard.forEach(({ word, spikes }, index) => {
    const [before, after] = [
      strays[index].speech ?? heard[index - 1]?.spikes,
      strays[index + 1].speech ?? heard[index + 1]?.spikes,
    ];
    times[word] = boundaries.refine(spikes, before, after, duration);
  });
  const gaps = strays.map((stray, index) => {
    const [firstWord, endWord] = [(heard[index - 1]?.word ?? -1) + 1, heard[index]?.word ?? targets.length];
    const gap = {
      ...stray,
      firstWord,
      endWord,
      start: times[firstWord - 1]?.end ?? 0,
      end: times[endWord]?.start ?? rounded(duration),
    };
    if (endWord > firstWord) fillGap(times, targets, gap);
    return gap;
  });
  return { times, gaps };
}

function fillGap(times: Span[], targets: readonly Target[], gap: Gap): void {
  const { firstWord, endWord } = gap;
  const lengths = targets.slice(firstWord, endWord).map(({ letters }) => Math.max(letters.length, 1));
  const letterCount = lengths.reduce((total, length) => total + length);
  const { start, end } = widened(times, gap, Math.min(lengths.length / 1000, MAX_BORROWED_SECONDS));
  const taken = Math.min(end - start, letterCount * SECONDS_PER_LETTER);
  // They stay beside the rest of their sentence.
  const [followsOn, leadsIn] = [firstWord, endWord].map((word) => targets[word]?.startsPassage === false);
  let time = start + (end - start - taken) * (followsOn ? 0 : leadsIn ? 1 : 0.5);
  const min = Math.min(0.001, taken / lengths.length);
  lengths.forEach((length, index) => {
    const next = time + min + ((taken - min * lengths.length) * length) / letterCount;
    times[firstWord + index] = { start: rounded(time), end: rounded(next) };
    time = next;
  });
}

/** Makes a gap `wanted` long, if it is shorter, at the cost of one neighbour. */
function widened(times: Span[], { firstWord, endWord, start, end }: Gap, wanted: number): Span {
  const lender = firstWord > 0 ? firstWord - 1 : endWord;
  const own = times.at(lender);
  if (!own || end - start >= wanted) return { start, end };
  const loan = Math.min(wanted - (end - start), (own.end - own.start) / 2);
  times[lender] = firstWord > 0 ? { ...own, end: rounded(start - loan) } : { ...own, start: rounded(end + loan) };
  return firstWord > 0 ? { start: times[lender].end, end } : { start, end: times[lender].start };
}
