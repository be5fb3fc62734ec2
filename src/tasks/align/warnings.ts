/** The places where an alignment should not be trusted. */

import type { Loudness } from "../../audio/loudness.js";
import { median } from "../../core/arrays.js";
import { counted } from "../../core/errors.js";
import { rounded, type Span, type Warning, type Word } from "../../text/transcript.js";
import { mustBeSaid, type Placement, type Target } from "./lattice.js";
import type { Gap } from "./timing.js";

export interface Findings {
  readonly words: readonly Word[];
  readonly targets: readonly Target[];
  readonly placements: readonly (Placement | undefined)[];
  readonly gaps: readonly Gap[];
  readonly greedyLetterCount: number;
  readonly duration: number;
  readonly loudness: Loudness | undefined;
}

/** The share of the text, or of the speech if that is less, that must be found in the other. */
const MIN_AGREEMENT = 0.35;
const MAX_LETTERS_BY_CHANCE = 6;
const LOW_SCORE = 0.5;
/** Fewer letters than these are ordinary model errors: inserted between words, and in consecutive low-score words. */
const MIN_LETTERS = { inserted: 3, lowScore: 6 };
/** Non-speech audio gets a warning if it lasts this long, and its median is within so many decibels of the speech. */
const [MIN_NON_SPEECH_SECONDS, NON_SPEECH_MARGIN] = [3, 15];
const WORDS_QUOTED = 8;

export function warningsOf(findings: Findings): Warning[] {
  if (!agrees(findings)) {
    const message =
      "The text does not match the audio. Check that it belongs to this recording, and that the model knows its language.";
    return [{ code: "TEXT_MISMATCH", message, start: 0, end: rounded(findings.duration) }];
  }
  const ofGaps = findings.gaps.flatMap((gap) => [...unspokenIn(gap, findings), ...unmatchedIn(gap, findings)]);
  return [...ofGaps, ...lowScores(findings)].sort((a, b) => a.start - b.start);
}

function agrees({ words, targets, greedyLetterCount }: Findings): boolean {
  const total = (weight: (word: number) => number): number =>
    targets.reduce((sum, { letterCount }, word) => sum + weight(word) * letterCount, 0);
  const [found, written] = [total((word) => words[word].score), total((word) => (targets[word].isAnnotation ? 0 : 1))];
  const [less, more] = [Math.min(written, greedyLetterCount), Math.max(written, greedyLetterCount)];
  // The more the lengths differ, the more of the shorter one matches by chance.
  const byChance = Math.min(less / 2, MAX_LETTERS_BY_CHANCE) * (1 - less / more);
  return found > 0 && found >= MIN_AGREEMENT * less + byChance;
}

function unspokenIn({ firstWord, endWord }: Gap, { words, targets }: Findings): Warning[] {
  if (!targets.slice(firstWord, endWord).some(mustBeSaid)) return [];
  return [warningAbout("UNSPOKEN_TEXT", "not heard", words.slice(firstWord, endWord))];
}

function unmatchedIn(gap: Gap, { targets, loudness, words }: Findings): Warning[] {
  const warning = (what: string, { start, end }: Span): Warning[] => [
    {
      code: "UNMATCHED_AUDIO",
      message: `${what} is not in the text.`,
      start: rounded(start),
      end: rounded(end),
    },
  ];
  if (gap.speech && gap.letterCount >= MIN_LETTERS.inserted)
    return warning(`Speech of ${gap.letterCount} letters`, gap.speech);
  const isNoted = targets.slice(gap.firstWord, gap.endWord).some(({ isAnnotation }) => isAnnotation);
  if (!loudness || isNoted || gap.end - gap.start < MIN_NON_SPEECH_SECONDS) return [];
  const neighbours = [words[gap.firstWord - 1], words[gap.endWord]].filter(Boolean);
  const speech = median(neighbours.flatMap(({ start, end }) => loudness.between(start, end)));
  return median(loudness.between(gap.start, gap.end)) > speech - NON_SPEECH_MARGIN
    ? warning("Music or other sound", gap)
    : [];
}

function lowScores({ words, targets, placements }: Findings): Warning[] {
  const warnings: Warning[] = [];
  let [first, letterCount] = [0, 0];
  for (let word = 0; word <= words.length; word++) {
    if (placements[word] && words[word].score < LOW_SCORE && targets[word].parts.every(([{ isGuess }]) => !isGuess)) {
      // A number that fits none of its readings gets a warning however short it is.
      letterCount += words[word].estimated ? Infinity : targets[word].letterCount;
      continue;
    }
    if (letterCount >= MIN_LETTERS.lowScore)
      warnings.push(warningAbout("LOW_SCORE", "heard only faintly, or as something else", words.slice(first, word)));
    [first, letterCount] = [word + 1, 0];
  }
  return warnings;
}

function warningAbout(code: Warning["code"], problem: string, words: readonly Word[]): Warning {
  const quoted =
    words
      .slice(0, WORDS_QUOTED)
      .map(({ word }) => word.slice(0, 40))
      .join(" ") + (words.length > WORDS_QUOTED ? " …" : "");
  const message = `${counted(words.length, "word")} of the text ${words.length === 1 ? "is" : "are"} ${problem}: ${JSON.stringify(quoted)}.`;
  return { code, message, start: words[0].start, end: words[words.length - 1].end };
}
