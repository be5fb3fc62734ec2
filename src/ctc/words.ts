import type { BestPath } from "./greedy.js";
import { isIdeographic, type Vocabulary } from "./vocabulary.js";

/** A word of a CTC path, from the frame of its first spike to the one after its last. */
export interface PathWord {
  word: string;
  /** What stands before it in the text. */
  readonly space: string;
  readonly start: number;
  end: number;
  /** Of each frame of its tokens. */
  readonly probabilities: number[];
}

/** The words of the path that `paths` make when joined. */
export function wordsOfPath(paths: readonly BestPath[], vocabulary: Vocabulary): PathWord[] {
  const words: PathWord[] = [];
  let [frame, previous, isOpen] = [0, -1, false];
  for (const { classes, probabilities } of paths) {
    for (const [index, label] of classes.entries()) {
      const spelling = vocabulary.spell(label);
      if (spelling === " ") isOpen = false;
      else if (spelling) {
        const letters = label === previous ? "" : spelling;
        if (!isOpen || isIdeographic(letters))
          words.push({ word: "", space: isOpen ? "" : " ", start: frame, end: 0, probabilities: [] });
        const word = words[words.length - 1];
        word.word += letters;
        word.end = frame + 1;
        word.probabilities.push(probabilities[index]);
        isOpen = true;
      }
      previous = label;
      frame++;
    }
  }
  return words;
}
