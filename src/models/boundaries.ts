/**
 * From CTC spikes to word boundaries. A word's first spike comes after its onset, and its last well before its offset.
 * `docs/aligning.md` tells how the constants were chosen.
 */

import type { Loudness } from "../audio/loudness.js";
import { clamp } from "../core/arrays.js";
import { rounded, type Span } from "../text/transcript.js";

/** How far a word extends past its spikes into a pause, in seconds. `usual` applies where there is no audio. */
interface Extension {
  readonly min: number;
  readonly usual: number;
  readonly max: number;
}

const LEAD: Extension = { min: 0.05, usual: 0.06, max: 0.2 };
const TAIL: Extension = { min: 0.03, usual: 0.1, max: 0.4 };
/** The boundary of two words with no pause, as a share of the time between their spikes. */
const MEETING_POINT = 0.38;
/** A silence up to the first is the closure of a consonant, and one from the second on is a pause. */
const [CLOSURE_SECONDS, PAUSE_SECONDS] = [0.06, 0.2];
/** A word has ended once the level is this far below its peak, or this near to the pause's lowest. In decibels. */
const [DECAY, NOISE_MARGIN] = [30, 6];
/** How much of a word, and of a pause, those levels are taken from. */
const CONTEXT_SECONDS = 0.4;

export class Boundaries {
  constructor(private readonly loudness?: Loudness) {}

  /** The word whose spikes lie in `spikes`, between the spikes of its neighbours or the ends of the recording. */
  refine(spikes: Span, before: Span | undefined, after: Span | undefined, duration: number): Span {
    const start = before ? this.between(before, spikes).end : spikes.start - this.lead(spikes, 0);
    const end = after ? this.between(spikes, after).start : spikes.end + this.tail(spikes, duration);
    return { start: rounded(start), end: rounded(end) };
  }

  /** The pause between two words, which is empty in connected speech. */
  private between(first: Span, second: Span): Span {
    const [start, end] = [first.end + this.tail(first, second.start), second.start - this.lead(second, first.end)];
    const meeting = first.end + MEETING_POINT * (second.start - first.end);
    const share = pauseShare(end - start);
    return { start: meeting + share * (start - meeting), end: meeting + share * (end - meeting) };
  }

  private tail({ start, end }: Span, limit: number): number {
    const word = this.loudness?.between(Math.max(start, end - CONTEXT_SECONDS), end);
    const pause = this.loudness?.between(end, Math.min(limit, end + CONTEXT_SECONDS));
    return Math.min(this.extension(TAIL, word, pause), Math.max(limit - end, 0));
  }

  private lead({ start, end }: Span, limit: number): number {
    const word = this.loudness?.between(start, Math.min(end, start + CONTEXT_SECONDS));
    const pause = this.loudness?.between(Math.max(limit, start - CONTEXT_SECONDS), start).reverse();
    return Math.min(this.extension(LEAD, word, pause), start - limit);
  }

  /** `pause` holds the levels outward from the word. */
  private extension({ min, usual, max }: Extension, word: number[] = [], pause: number[] = []): number {
    if (!this.loudness || pause.length === 0) return usual;
    const threshold = silenceThreshold(word, pause);
    const audibleSeconds = pause.findIndex((level) => level <= threshold) * this.loudness.stepSeconds;
    return clamp(audibleSeconds, min, max);
  }
}

/** Trims silence by energy from a word whose times come from cross-attention, and so include adjacent pauses. */
export function withoutPauses({ start, end }: Span, loudness: Loudness): Span {
  const [levels, around] = [
    loudness.between(start, end),
    loudness.between(start - CONTEXT_SECONDS, end + CONTEXT_SECONDS),
  ];
  const threshold = silenceThreshold(levels, around);
  const [before, after] = [levels, levels.toReversed()].map((inward) => {
    const seconds = inward.findIndex((level) => level > threshold) * loudness.stepSeconds;
    return seconds * pauseShare(seconds);
  });
  return { start: start + before, end: end - after };
}

/** A linear ramp, so that a slightly longer silence moves a word's boundary only slightly. */
const pauseShare = (silence: number): number =>
  clamp((silence - CLOSURE_SECONDS) / (PAUSE_SECONDS - CLOSURE_SECONDS), 0, 1);

const silenceThreshold = (word: readonly number[], pause: readonly number[]): number =>
  Math.max(Math.max(...word) - DECAY, Math.min(...pause) + NOISE_MARGIN);
