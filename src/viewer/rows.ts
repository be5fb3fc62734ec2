import { phrasesOf, spacedWords } from "../text/phrases.js";
import type { SpacedWord, Transcript } from "../text/transcript.js";

const ROW_SECONDS = 9.6;

/** Runs of words that are short enough for one line of waveform. */
export function rowsOf({ segments }: Transcript): SpacedWord[][] {
  return segments
    .filter(({ words }) => words.length > 0)
    .flatMap((segment) =>
      phrasesOf(spacedWords(segment), (run) => run[run.length - 1].end - run[0].start <= ROW_SECONDS),
    );
}
