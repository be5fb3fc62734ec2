/** Word times: from their CTC spikes for aligned words, and interpolated in the gaps for skipped words. */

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

/** What lies between two aligned words, or between one and an end of the recording. */
export interface Gap extends Span {
  /** The skipped words in it. */
  readonly firstWord: number;
  readonly endWord: number;
  /** How many letters the greedy decoding has in it, and where. */
  readonly letterCount: number;
  readonly speech: Span | undefined;
}

/** The pace of slow speech. Skipped words get no more time than that. */
const SECONDS_PER_LETTER = 0.08;
/** In too short a gap, skipped words take a millisecond each from a neighbour, up to this much in all. */
const MAX_BORROWED_SECONDS = 0.02;

export function timeWords(
  targets: readonly Target[],
  placements: readonly (Placement | undefined)[],
  { emissions, frameSeconds, duration, boundaries }: Recording,
): { times: Span[]; gaps: Gap[] } {
  const inSeconds = ({ start, end }: Span): Span => ({ start: start * frameSeconds, end: end * frameSeconds });
  const aligned = placements.flatMap((placement, word) =>
    placement ? { word, frames: placement, spikes: inSeconds(placement) } : [],
  );
  const insertions = [...aligned, undefined].map((next, index) => {
    const [first, end] = [aligned[index - 1]?.frames.end ?? 0, next?.frames.start ?? emissions.frameCount].map(
      (frame) => emissions.greedyLettersBefore(frame),
    );
    const { frames, labels } = emissions.greedy;
    return {
      letterCount: emissions.vocabulary.letterCountOf(labels.slice(first, end)),
      speech: end > first ? inSeconds({ start: frames[first], end: frames[end - 1] + 1 }) : undefined,
    };
  });

  const times = new Array<Span>(targets.length);
  aligned.forEach(({ word, spikes }, index) => {
    const [before, after] = [
      insertions[index].speech ?? aligned[index - 1]?.spikes,
      insertions[index + 1].speech ?? aligned[index + 1]?.spikes,
    ];
    times[word] = boundaries.refine(spikes, before, after, duration);
  });
  const gaps = insertions.map((insertion, index) => {
    const [firstWord, endWord] = [(aligned[index - 1]?.word ?? -1) + 1, aligned[index]?.word ?? targets.length];
    const gap = {
      ...insertion,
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
  const lengths = targets.slice(firstWord, endWord).map(({ letterCount }) => Math.max(letterCount, 1));
  const letterCount = lengths.reduce((total, length) => total + length);
  const { start, end } = widened(times, gap, Math.min(lengths.length / 1000, MAX_BORROWED_SECONDS));
  const taken = Math.min(end - start, letterCount * SECONDS_PER_LETTER);
  // They stay beside the rest of their sentence.
  const [joinsPrevious, joinsNext] = [firstWord, endWord].map((word) => targets[word]?.startsPassage === false);
  let time = start + (end - start - taken) * (joinsPrevious ? 0 : joinsNext ? 1 : 0.5);
  const min = Math.min(0.001, taken / lengths.length);
  lengths.forEach((length, index) => {
    const next = time + min + ((taken - min * lengths.length) * length) / letterCount;
    times[firstWord + index] = { start: rounded(time), end: rounded(next) };
    time = next;
  });
}

/** Makes a gap `wanted` long, if it is shorter, at the cost of one neighbour. */
function widened(times: Span[], { firstWord, endWord, start, end }: Gap, wanted: number): Span {
  const neighbour = firstWord > 0 ? firstWord - 1 : endWord;
  const own = times.at(neighbour);
  if (!own || end - start >= wanted) return { start, end };
  const borrowed = Math.min(wanted - (end - start), (own.end - own.start) / 2);
  times[neighbour] =
    firstWord > 0 ? { ...own, end: rounded(start - borrowed) } : { ...own, start: rounded(end + borrowed) };
  return firstWord > 0 ? { start: times[neighbour].end, end } : { start, end: times[neighbour].start };
}
