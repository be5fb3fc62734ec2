import type { Loudness } from "../../audio/loudness.js";
import { sum } from "../../core/arrays.js";
import { OssicleError } from "../../core/errors.js";
import type { Vocabulary } from "../../ctc/vocabulary.js";
import { Boundaries } from "../../models/boundaries.js";
import { Pronouncer } from "../../text/reading/reader.js";
import type { Script } from "../../text/script.js";
import { rounded, type Segment, segmentOf, type Transcript, type Word } from "../../text/transcript.js";
import type { Emissions } from "./emissions.js";
import { mustBeSaid, type Placement, type Target } from "./lattice.js";
import { Search } from "./search.js";
import { timeWords } from "./timing.js";
import { warningsOf } from "./warnings.js";

export interface AlignContext {
  readonly frameSeconds: number;
  readonly duration: number;
  readonly language: string | undefined;
  readonly loudness?: Loudness;
}

/** Forced alignment of a script with a CTC model's emissions. It yields between pieces, and returns the result. */
export function* alignScript(script: Script, emissions: Emissions, context: AlignContext): Generator<void, Transcript> {
  const { frameSeconds, duration, language, loudness } = context;
  const targets = targetsOf(script, emissions.vocabulary, language);
  const search = new Search(targets, emissions);
  yield* search.run();

  const { placements } = search;
  const { times, gaps } = timeWords(targets, placements, {
    emissions,
    frameSeconds,
    duration,
    boundaries: new Boundaries(loudness),
  });
  const words = script.passages
    .flatMap((passage) => passage.words)
    .map(({ text }, word) => ({
      word: text,
      ...times[word],
      ...scoreWord(text, targets[word], placements[word]),
    }));
  const warnings = warningsOf({
    words,
    targets,
    placements,
    gaps,
    duration,
    loudness,
    greedyLetterCount: emissions.vocabulary.letterCountOf(emissions.greedy.labels),
  });
  if (warnings[0]?.code === "TEXT_MISMATCH") checkAudioLength(targets, emissions.frameCount, duration);
  const segments = segmentsOf(script, words, targets);
  return { text: script.text, ...(language && { language }), duration: rounded(duration), segments, warnings };
}

function targetsOf({ passages }: Script, vocabulary: Vocabulary, language: string | undefined): Target[] {
  const reader = new Pronouncer(vocabulary, language);
  return passages.flatMap(({ words }) =>
    words.map(({ text, spokenText, isAnnotation }, index) => {
      const parts = reader.read(isAnnotation ? text : spokenText);
      const labels = parts.flatMap(([likeliest]) => likeliest.labels).filter((label) => label >= 0);
      return { parts, labels, letterCount: vocabulary.letterCountOf(labels), isAnnotation, startsPassage: index === 0 };
    }),
  );
}

function scoreWord(
  written: string,
  target: Target,
  placement: Placement | undefined,
): Pick<Word, "score" | "estimated" | "spoken"> {
  if (!placement) return { score: 0, estimated: true, ...(!mustBeSaid(target) && { spoken: "" }) };
  const score = rounded(placement.probabilitySum / placement.frames);
  const readings = target.parts.map(
    (all, part) => placement.readings[part] ?? all.find(({ labels }) => labels.length === 0) ?? all[0],
  );
  if (readings.some(({ isGuess }) => isGuess)) return { score, estimated: true };
  if (readings.map(({ text }) => text).join("") === written) return { score };
  return { score, spoken: readings.flatMap(({ text, labels }) => (labels.length > 0 ? text : [])).join(" ") };
}

function segmentsOf({ passages }: Script, words: Word[], targets: readonly Target[]): Segment[] {
  let next = 0;
  return passages.map(({ text, cue, words: { length } }) => {
    const first = next;
    next += length;
    const own = words.slice(first, next);
    const time = words[first - 1]?.end ?? 0;
    // A dash or a bracketed note is not spoken, so it does not count in its sentence's score.
    const scored = own.filter((_, index) => mustBeSaid(targets[first + index]));
    return {
      ...(length > 0 ? segmentOf(text, own, scored) : { text, start: time, end: time, score: 0, words: [] }),
      ...(cue && { cue }),
    };
  });
}

function checkAudioLength(targets: readonly Target[], frameCount: number, duration: number): void {
  if (sum(targets.map(({ labels }) => labels.length)) <= frameCount) return;
  const letterCount = sum(targets.map((target) => target.letterCount));
  throw new OssicleError(
    "BAD_TEXT",
    `The audio is too short for the text: it has ${frameCount} frames (${rounded(duration)} s), but ${letterCount} letters need more. Check that the text belongs to this audio.`,
  );
}
