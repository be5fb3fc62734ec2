/** Where one window of a long recording hands over to the next, so that no word is lost or written twice. */
import type { Loudness } from "../../audio/loudness.js";
import { FRAME_SECONDS } from "../../models/whisper/hearing.js";

export interface Handover {
  /** How many of the window's tokens are kept. */
  readonly tokenCount: number;
  /** How much of its sound they cover. */
  readonly seconds: number;
}

/** A passage that ends this near the edge may end in half a word, and one that ends this early is no progress. */
const EDGE_SECONDS = 1;
/** Timestamps are rough, so the cut goes to the quietest stretch of `quiet` seconds within `reach` of one. */
const CUT = { reach: 0.3, quiet: 0.1 };

/** `isLast` says that the recording ends within the window's `seconds`. */
export function handoverOf(
  tokens: readonly number[],
  firstTimestamp: number,
  seconds: number,
  isLast: boolean,
  loudness: Loudness,
): Handover {
  const isTime = (index: number): boolean => tokens[index] >= firstTimestamp;
  const closings = tokens
    .flatMap((token, index) =>
      index > 0 && isTime(index) && !isTime(index - 1)
        ? { tokenCount: index + 1, seconds: (token - firstTimestamp) * FRAME_SECONDS }
        : [],
    )
    .filter((closing) => closing.seconds >= EDGE_SECONDS);
  const last = closings.at(-1);
  // Whisper opens another passage when it hears more than it has written.
  const isDone = isLast && (last?.tokenCount === tokens.length || (last?.seconds ?? 0) > seconds - CUT.reach);
  const chosen = isLast ? last : (closings.findLast((closing) => closing.seconds < seconds - EDGE_SECONDS) ?? last);
  if (isDone || !chosen) return { tokenCount: tokens.length, seconds };
  return { tokenCount: chosen.tokenCount, seconds: quietestNear(Math.min(chosen.seconds, seconds), loudness) };
}

function quietestNear(time: number, loudness: Loudness): number {
  let [best, lowest] = [time, Infinity];
  for (let step = -CUT.reach / FRAME_SECONDS; step <= CUT.reach / FRAME_SECONDS; step++) {
    const centre = time + step * FRAME_SECONDS;
    const levels = loudness.between(centre - CUT.quiet / 2, centre + CUT.quiet / 2);
    const level = levels.reduce((total, each) => total + each, 0) / levels.length;
    if (level < lowest) [best, lowest] = [centre, level];
  }
  return best;
}
