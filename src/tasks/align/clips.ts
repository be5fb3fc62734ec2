/** Cuts the parts of an alignment that can be trusted out of its recording, as examples to train on. */
import { countBefore, joinArrays } from "../../core/arrays.js";
import type { Audio } from "../../media/open-feed.js";
import { phrasesOf, spacedWords, textOf } from "../../text/phrases.js";
import type { Transcript, Word } from "../../text/transcript.js";
import type { Extent } from "../boundaries.js";

export interface Clip extends Extent {
  /** As it was said, with numbers and symbols in words. */
  readonly text: string;
}

const LEAST_SCORE = 0.8;
/** A longer sentence is cut at its pauses. Training's memory grows with the longest clip. */
const LONGEST_SECONDS = 20;
/** Of the pause on either side. */
const PADDING_SECONDS = 0.15;

const isPunctuation = ({ word }: Word): boolean => !/[\p{L}\p{N}\p{S}%‰&@#§]/u.test(word);

export function chooseClips({ segments, warnings, duration }: Transcript): Clip[] {
  const all = segments.flatMap(({ words }) => words).filter(({ estimated }) => !estimated);
  const doubts = warnings.filter(({ code }) => code !== "UNSPOKEN_TEXT");
  return segments
    .map((segment) => spacedWords(segment).filter((word) => !isPunctuation(word)))
    .filter((words) => words.length > 0)
    .flatMap((words) => phrasesOf(words, (run) => run[run.length - 1].end - run[0].start <= LONGEST_SECONDS))
    .flatMap((words) => {
      const [{ start }, { end }] = [words[0], words[words.length - 1]];
      const score = words.reduce((total, word) => total + word.score, 0) / words.length;
      if (score < LEAST_SCORE || words.some(({ estimated }) => estimated)) return [];
      if (doubts.some((doubt) => doubt.start < end && doubt.end > start)) return [];
      const first = countBefore(all.length, (word) => all[word].start < start);
      const before = Math.max(
        all[first - 1]?.end ?? -Infinity,
        ...doubts.map((doubt) => doubt.end).filter((time) => time <= start),
      );
      const after = Math.min(
        all[first + words.length]?.start ?? Infinity,
        ...doubts.map((doubt) => doubt.start).filter((time) => time >= end),
      );
      return {
        start: Math.max(start - PADDING_SECONDS, (start + before) / 2, 0),
        end: Math.min(end + PADDING_SECONDS, (end + after) / 2, duration),
        text: textOf(words.map((word) => ({ ...word, word: word.spoken ?? word.word }))),
      };
    });
}

/** The sound of each clip, from a recording that is read once. The clips must be in order. */
export async function* cutClips(pieces: AsyncIterable<Audio>, clips: readonly Clip[]): AsyncGenerator<Clip & Audio> {
  const held: Float32Array[] = [];
  let [next, position, sampleRate] = [0, 0, 0];
  const cut = (): Clip & Audio => ({ ...clips[next++], sampleRate, samples: joinArrays(Float32Array, held.splice(0)) });
  for await (const piece of pieces) {
    sampleRate = piece.sampleRate;
    while (next < clips.length) {
      const [start, end] = [clips[next].start, clips[next].end].map((seconds) =>
        Math.max(Math.round(seconds * sampleRate) - position, 0),
      );
      held.push(piece.samples.slice(start, end));
      if (end > piece.samples.length) break;
      yield cut();
    }
    if (next === clips.length) return;
    position += piece.samples.length;
  }
  // The duration is rounded, so the last clip may reach a little past the end.
  if (next < clips.length) yield cut();
}
