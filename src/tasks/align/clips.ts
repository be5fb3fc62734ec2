/** Cuts the parts of an alignment that can be trusted out of its recording, as examples to train on. */
import { countBefore, joinArrays } from "../../core/arrays.js";
import type { Audio } from "../../media/sources/open-source.js";
import { phrasesOf, spacedWords, textOf } from "../../text/phrases.js";
import type { Span, Transcript, Word } from "../../text/transcript.js";

export interface Clip extends Span {
  /** As it was said, with numbers and symbols in words. */
  readonly text: string;
}

/** Of each word. One that is only misspelt by the model scores more, and one that was replaced less. */
const MIN_SCORE = 0.6;
/** A longer sentence is cut at its pauses. Training's memory grows with the longest clip. */
const MAX_SECONDS = 20;
/** Of the pause on either side. */
const PADDING_SECONDS = 0.15;
/** Doubtful sound this near could reach into the padding. */
const NEAR_SECONDS = 0.25;

/** The sentences that were heard word for word, with nothing between their words. */
export function chooseClips({ segments, warnings, duration }: Transcript): Clip[] {
  const heard = segments.flatMap(({ words }) => words).filter(({ estimated }) => !estimated);
  // These are in order and do not overlap.
  const doubts = warnings.filter(({ code }) => code !== "UNSPOKEN_TEXT");
  return segments
    .map((segment) => spacedWords(segment).filter(({ spoken }) => spoken !== ""))
    .filter((words) => words.length > 0)
    .flatMap((words) => phrasesOf(words, (run) => extentOf(run).end - run[0].start <= MAX_SECONDS))
    .filter((words) => words.every(({ score, estimated }) => score >= MIN_SCORE && !estimated))
    .flatMap((words) => {
      const { start, end } = extentOf(words);
      const doubt = countBefore(doubts.length, (index) => doubts[index].end <= start - NEAR_SECONDS);
      if (doubts[doubt]?.start < end + NEAR_SECONDS) return [];
      const first = countBefore(heard.length, (word) => heard[word].start < start);
      const [before, after] = [heard[first - 1]?.end ?? -Infinity, heard[first + words.length]?.start ?? Infinity];
      return {
        start: Math.max(start - PADDING_SECONDS, (start + before) / 2, 0),
        end: Math.min(end + PADDING_SECONDS, (end + after) / 2, duration),
        text: textOf(words.map((word) => ({ ...word, word: word.spoken ?? word.word }))),
      };
    });
}

const extentOf = (words: readonly Word[]): Span => ({ start: words[0].start, end: words[words.length - 1].end });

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
