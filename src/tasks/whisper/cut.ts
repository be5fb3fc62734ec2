/**
 * Where one window of a long recording hands over to the next, so that no word is lost or written twice. Timestamps
 * tell which tokens to keep. They can be off by a word, so the sound is cut by the times of the words themselves.
 */
import type { Loudness } from "../../audio/loudness.js";
import { FRAME_SECONDS } from "../../models/whisper/hearing.js";

export interface Handover {
  /** How many of the window's tokens are kept, and how much of its sound they can lie in. */
  readonly tokenCount: number;
  readonly seconds: number;
  /** They end with the recording, with a passage, or where the window breaks the speech off. */
  readonly ending: "recording" | "passage" | "edge";
}

/** What a cut can go by. */
export interface TokenKinds {
  readonly firstTimestamp: number;
  endsClause(token: number): boolean;
  startsWord(token: number): boolean;
}

/** What ends this near the window's edge may be half a word. */
const EDGE_SECONDS = 1;
const LEAST_PROGRESS_SECONDS = 1;
/**
 * Whisper can miss a word at the start of a window, so a clause's end is preferred, if it lies past this share of one.
 */
const LEAST_SHARE_FOR_CLAUSE = 1 / 3;
/** How wrong a timestamp may be. */
const SLACK_SECONDS = 1;
/** The cut goes to the quietest moment within this long of the last word. */
const REACH_SECONDS = 0.15;

/** `isLast` says that the recording ends within the window's `seconds`. */
export function handoverOf(
  tokens: readonly number[],
  { firstTimestamp, endsClause }: TokenKinds,
  seconds: number,
  isLast: boolean,
): Handover {
  const isTime = (index: number): boolean => tokens[index] >= firstTimestamp;
  const closings = tokens.flatMap((token, index) =>
    index > 0 && isTime(index) && !isTime(index - 1)
      ? { tokenCount: index + 1, time: (token - firstTimestamp) * FRAME_SECONDS }
      : [],
  );
  const whole = { tokenCount: tokens.length, seconds };
  const last = closings.at(-1);
  // Whisper opens another passage when it hears more than it has written.
  if (isLast && (!last || last.tokenCount === tokens.length || last.time > seconds - REACH_SECONDS))
    return { ...whole, ending: "recording" };
  const early = closings.filter(({ time }) => time < seconds - EDGE_SECONDS);
  const clause = early.findLast(
    ({ tokenCount, time }) => time > LEAST_SHARE_FOR_CLAUSE * seconds && endsClause(tokens[tokenCount - 2]),
  );
  const safe = isLast ? last : (clause ?? early.at(-1));
  return safe
    ? { tokenCount: safe.tokenCount, seconds: Math.min(safe.time + SLACK_SECONDS, seconds), ending: "passage" }
    : { ...whole, ending: "edge" };
}

/**
 * Of tokens that run into the edge, how many to keep. Speech that starts late is heard again whole, and other speech is
 * kept up to a word that starts before the edge.
 */
export function countBeforeEdge(
  tokens: readonly number[],
  edges: readonly number[],
  { endsClause, startsWord }: TokenKinds,
  seconds: number,
): number {
  if (edges[tokens.length] < seconds - EDGE_SECONDS) return tokens.length;
  // The first token may take in the silence before it, so its end is the better guide.
  if (edges[1] > LEAST_SHARE_FOR_CLAUSE * seconds) return 0;
  const early = [...tokens.keys()].filter((index) => index > 0 && edges[index] < seconds - EDGE_SECONDS);
  const clause = early.findLast(
    (index) => edges[index] > LEAST_SHARE_FOR_CLAUSE * seconds && endsClause(tokens[index - 1]),
  );
  return clause ?? early.findLast((index) => startsWord(tokens[index])) ?? early.at(-1) ?? tokens.length;
}

/** Where the next window starts, after words that end at `time`. */
export function cutAfter(time: number, loudness: Loudness): number {
  const levels = loudness.between(time, time + REACH_SECONDS);
  return Math.max(
    time + Math.max(levels.indexOf(Math.min(...levels)), 0) * loudness.stepSeconds,
    LEAST_PROGRESS_SECONDS,
  );
}

/** The same, before speech whose first token ends at `time`. */
export const cutBefore = (time: number): number => Math.max(time - SLACK_SECONDS, LEAST_PROGRESS_SECONDS);
