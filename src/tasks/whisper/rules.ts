/** Which tokens Whisper may write next. */
import type { Generation } from "../../models/whisper/config.js";

/** Sets the logits of the others to -Infinity. */
export function forbid(
  logits: Float32Array,
  written: readonly number[],
  generation: Generation,
  withTimestamps: boolean,
): void {
  const { end, firstTimestamp, suppressed, suppressedAtStart } = generation;
  for (const token of written.length === 0 ? [...suppressed, ...suppressedAtStart] : suppressed)
    logits[token] = -Infinity;
  logits.fill(-Infinity, end + 1, withTimestamps ? firstTimestamp : undefined);
  if (withTimestamps) orderTimestamps(logits, written, generation);
}

/** Each passage of text stands between two timestamps, and time does not run backwards. */
function orderTimestamps(logits: Float32Array, written: readonly number[], generation: Generation): void {
  const { end, firstTimestamp, latestFirstTimestamp } = generation;
  const [endsInTime, timeBefore] = [1, 2].map((back) => (written.at(-back) ?? Infinity) >= firstTimestamp);
  const latest = written.findLast((token) => token >= firstTimestamp);
  if (latest === undefined) {
    logits.fill(-Infinity, 0, firstTimestamp).fill(-Infinity, firstTimestamp + latestFirstTimestamp + 1);
    return;
  }
  if (!endsInTime) logits.fill(-Infinity, firstTimestamp, latest + 1);
  else if (timeBefore) logits.fill(-Infinity, firstTimestamp);
  else logits.fill(-Infinity, 0, end).fill(-Infinity, firstTimestamp, latest);

  // The chance of a timestamp is spread over many tokens, so they compete with the best word as one.
  let [bestText, odds] = [-Infinity, 0];
  for (let token = 0; token <= end; token++) if (logits[token] > bestText) bestText = logits[token];
  for (let token = firstTimestamp; token < logits.length; token++) odds += Math.exp(logits[token] - bestText);
  if (odds > 1) logits.fill(-Infinity, 0, firstTimestamp);
}
