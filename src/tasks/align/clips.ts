/** Cuts the confident parts of an alignment out of its recording, as training examples. */

import { joinArrays, partitionPoint } from "../../core/arrays.js";
import type { Audio } from "../../media/sources/open-source.js";
import { phrasesOf, spacedWords, textOf } from "../../text/phrases.js";
import { type Span, spanOf, type Transcript } from "../../text/transcript.js";

export interface Clip extends Span {
  /** As it was said, with numbers and symbols in words. */
  readonly text: string;
}

/** Of each word. One that the model only misspells scores more, and a substitution less. */
const MIN_SCORE = 0.6;
/** A longer sentence is cut at its pauses. Training's memory grows with the longest clip. */
const MAX_SECONDS = 20;
/** Of the pause on either side. */
const PADDING_SECONDS = 0.15;
/** A warning's audio that is this near could reach into the padding. */
const NEAR_SECONDS = 0.25;

/** The sentences whose every word was aligned with a high score, with no inserted speech. */
export function chooseClips({ segments, warnings, duration }: Transcript): Clip[] {
  const aligned = segments.flatMap(({ words }) => words).filter(({ estimated }) => !estimated);
  // These are in order and do not overlap.
  const problems = warnings.filter(({ code }) => code !== "UNSPOKEN_TEXT");
  return segments
    .map((segment) => spacedWords(segment).filter(({ spoken }) => spoken !== ""))
    .filter((words) => words.length > 0)
    .flatMap((words) => phrasesOf(words, (run) => spanOf(run).end - run[0].start <= MAX_SECONDS))
    .filter((words) => words.every(({ score, estimated }) => score >= MIN_SCORE && !estimated))
    .flatMap((words) => {
      const { start, end } = spanOf(words);
      const nextProblem = partitionPoint(problems.length, (index) => problems[index].end <= start - NEAR_SECONDS);
      if (problems[nextProblem]?.start < end + NEAR_SECONDS) return [];
      const first = partitionPoint(aligned.length, (word) => aligned[word].start < start);
      const [before, after] = [aligned[first - 1]?.end ?? -Infinity, aligned[first + words.length]?.start ?? Infinity];
      return {
        start: Math.max(start - PADDING_SECONDS, (start + before) / 2, 0),
        end: Math.min(end + PADDING_SECONDS, (end + after) / 2, duration),
        text: textOf(words.map((word) => ({ ...word, word: word.spoken ?? word.word }))),
      };
    });
}

/** The samples of each clip, from a recording that is read once. The clips must be in order. */
export async function* cutClips(pieces: AsyncIterable<Audio>, clips: readonly Clip[]): AsyncGenerator<Clip & Audio> {
  const buffered: Float32Array[] = [];
  let [next, position, sampleRate] = [0, 0, 0];
  const cut = (): Clip & Audio => ({
    ...clips[next++],
    sampleRate,
    samples: joinArrays(Float32Array, buffered.splice(0)),
  });
  for await (const piece of pieces) {
    sampleRate = piece.sampleRate;
    while (next < clips.length) {
      const [start, end] = [clips[next].start, clips[next].end].map((seconds) =>
        Math.max(Math.round(seconds * sampleRate) - position, 0),
      );
      buffered.push(piece.samples.slice(start, end));
      if (end > piece.samples.length) break;
      yield cut();
    }
    if (next === clips.length) return;
    position += piece.samples.length;
  }
  // The duration is rounded, so the last clip may reach a little past the end.
  if (next < clips.length) yield cut();
}
