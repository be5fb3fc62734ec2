/** Word boundaries from times that are off by a tenth of a second or so. The level of the sound decides where pauses are. */
import type { Loudness } from "../audio/loudness.js";
import { rounded, type SpacedWord, type Span } from "../text/transcript.js";

/** Quiet is this far below the words around it, or this near to the noise floor. In decibels. */
const [DECAY, NOISE_MARGIN] = [30, 8];
/** The share of a passage that lies below its noise floor. */
const FLOOR_QUANTILE = 0.05;
/** How much of each word its peak is taken from. */
const CONTEXT_SECONDS = 0.5;
/** A shorter silence is the closure of a consonant. */
const MIN_PAUSE_SECONDS = { afterPunctuation: 0.1, elsewhere: 0.2 };
/** How far a pause may reach into a word's given times, what it leaves of the word, and what a word keeps of it. */
const [REACH, MIN_WORD, FADE] = [0.2, 0.05, 0.02];
/** A sound that is further than this from the word before and the word after, such as a breath, is part of the pause. */
const BREATH = { after: 0.25, before: 0.12 };
/** Words with no pause meet at this share of the time between them, unless that is too long to be theirs. */
const [MEETING_POINT, MAX_BRIDGED_SECONDS] = [0.8, 0.45];

/** The same words, each of which ends where the next starts, or where a pause does. */
export function boundedByPauses(given: readonly SpacedWord[], loudness: Loudness, duration: number): SpacedWord[] {
  const words = given.map((word) => ({
    ...word,
    start: Math.min(word.start, duration),
    end: Math.min(word.end, duration),
  }));
  const levels = loudness.between(0, duration).sort((a, b) => a - b);
  const floor = levels[Math.floor(levels.length * FLOOR_QUANTILE)];
  for (let next = 0; next <= words.length; next++) {
    const [before, after] = [words[next - 1], words[next]];
    const gap = { start: before?.end ?? 0, end: after?.start ?? duration };
    const peak = Math.max(
      ...(before ? loudness.between(gap.start - CONTEXT_SECONDS, gap.start) : []),
      ...(after ? loudness.between(gap.end, gap.end + CONTEXT_SECONDS) : []),
    );
    const within = {
      start: before ? Math.max(gap.start - REACH, before.start + MIN_WORD) : 0,
      end: after ? Math.min(gap.end + REACH, after.end - MIN_WORD) : duration,
    };
    const pause = quietestRun(loudness, within, gap, Math.max(peak - DECAY, floor + NOISE_MARGIN));
    const min = MIN_PAUSE_SECONDS[/\p{P}$/u.test(before?.word ?? "") ? "afterPunctuation" : "elsewhere"];
    if (pause.end - pause.start >= (before && after ? min : 2 * FADE)) {
      if (before) before.end = pause.start + FADE;
      if (after) after.start = pause.end - FADE;
    } else if (before && after && gap.end - gap.start < MAX_BRIDGED_SECONDS) {
      before.end = after.start = gap.start + MEETING_POINT * (gap.end - gap.start);
    }
  }
  return words.map((word) => ({ ...word, start: rounded(word.start), end: rounded(word.end) }));
}

/** By Kadane's algorithm, in which a loud step costs twice what a quiet one gains. */
function quietestRun(loudness: Loudness, within: Span, gap: Span, threshold: number): Span {
  const { stepSeconds } = loudness;
  let [best, bestGain, start, gain] = [{ start: 0, end: 0 }, 0, 0, 0];
  for (const [step, level] of loudness.between(within.start, within.end).entries()) {
    const time = within.start + step * stepSeconds;
    if (gain <= 0) [start, gain] = [time, 0];
    if (level <= threshold) gain++;
    else if (time < gap.start + BREATH.after || time > gap.end - BREATH.before) gain -= 2;
    if (gain > bestGain) [best, bestGain] = [{ start, end: time + stepSeconds }, gain];
  }
  return best;
}
