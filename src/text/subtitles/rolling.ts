/** Rolling captions, as YouTube and live television write them, start each cue with the end of the one before. */
import type { CueSource } from "../transcript.js";
import { MARKUP } from "./markup.js";

/** No screen shows more at once. */
const MAX_LINES = 8;

/** Drops the repeated lines of rolling captions. Other cues keep their repeats, which were really said twice. */
export function withoutRepeats(cues: readonly CueSource[]): readonly CueSource[] {
  const lines = cues.map(({ format, markup }) =>
    markup
      .split("\n")
      .filter(Boolean)
      .map((line) => MARKUP[format].plain(line).trim()),
  );
  const repeats = lines.map((own, index) => overlapOf(lines[index - 1] ?? [], own));
  const continues = repeats.some((count, index) => count > 0 && count < lines[index].length);
  if (!continues || repeats.filter(Boolean).length < Math.max(lines.filter((own) => own.length > 0).length / 2, 2))
    return cues;

  const kept = cues
    .map((cue, index) => ({ ...cue, markup: cue.markup.split("\n").slice(repeats[index]).join("\n") }))
    .filter(({ markup }) => markup !== "");
  const [{ lead }, { tail }] = [cues[0], cues[cues.length - 1]];
  return kept.map((cue, index) => ({
    ...cue,
    ...(index === 0 && lead && { lead }),
    ...(index === kept.length - 1 && tail && { tail }),
  }));
}

/** The length of the longest suffix of `before` that is a prefix of `own`. */
function overlapOf(before: readonly string[], own: readonly string[]): number {
  let count = Math.min(before.length, own.length, MAX_LINES);
  while (count > 0 && before.slice(-count).some((line, index) => line !== own[index])) count--;
  return count;
}
