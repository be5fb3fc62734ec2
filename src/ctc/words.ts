import { runsOf } from "../core/arrays.js";
import type { BestPath } from "./greedy.js";
import { isIdeographic, type Vocabulary } from "./vocabulary.js";

/** Frames in a row that have one label. */
export interface LabelRun {
  readonly label: number;
  readonly start: number;
  readonly end: number;
}

/** A word of a CTC path, from the frame of its first spike to the one after its last. */
export interface PathWord<Run> {
  word: string;
  /** What stands before it in the text. */
  readonly space: string;
  readonly start: number;
  end: number;
  readonly runs: Run[];
}

/** Groups a path's tokens into words: at each delimiter or subword that starts one, and before each ideograph. */
export function wordsOfRuns<Run extends LabelRun>(runs: Iterable<Run>, vocabulary: Vocabulary): PathWord<Run>[] {
  const words: PathWord<Run>[] = [];
  let isOpen = false;
  for (const run of runs) {
    const spelling = vocabulary.spell(run.label);
    const letters = spelling.trimStart();
    if (letters !== spelling) isOpen = false;
    if (letters === "") continue;
    if (!isOpen || isIdeographic(letters))
      words.push({ word: "", space: isOpen ? "" : " ", start: run.start, end: 0, runs: [] });
    const word = words[words.length - 1];
    word.word += letters;
    word.end = run.end;
    word.runs.push(run);
    isOpen = true;
  }
  return words;
}

/** The runs of the path that `paths` make when joined, with the probability of each frame. */
export function runsOfPaths(paths: readonly BestPath[]): (LabelRun & { probabilities: number[] })[] {
  const frames = paths.flatMap(({ classes, probabilities }) =>
    Array.from(classes, (label, index) => ({ label, probability: probabilities[index] })),
  );
  let end = 0;
  return runsOf(frames, (frame, before) => frame.label === before.label).map((run) => {
    end += run.length;
    return { label: run[0].label, start: end - run.length, end, probabilities: run.map((each) => each.probability) };
  });
}
