import { maxBy } from "../../core/arrays.js";
import type { LanguageScores } from "../../models/capabilities.js";

/** What a recogniser made of some speech. */
export interface Observation {
  readonly scores: LanguageScores;
  readonly seconds: number;
  /** Whether it follows the speech before with only a breath between. */
  readonly runsOn?: boolean;
}

/** What a change of language costs, in log probability. */
const SWITCH_COST = { usual: 1, runningOn: 1.6 };
/** An accent or a noise can put the right language this far behind, so that much of a lead counts only for a share. */
const UNCLEAR = { lead: 2, share: 0.1 };
/** Shorter speech counts for less. */
const FULL_WEIGHT_SECONDS = 3;
const MIN_CLEAR = 0.7;

/** The likeliest language of each observation, by Viterbi decoding from the language that was spoken `before`. */
export function likeliestLanguages(observations: readonly Observation[], before: string | undefined): string[] {
  let paths = [...observations[0].scores.keys()].map((language) => ({
    language,
    score: before === undefined || language === before ? 0 : -SWITCH_COST.usual,
    history: [] as string[],
  }));
  for (const { scores, seconds, runsOn } of observations) {
    const [best, weight] = [maxBy(paths, ({ score }) => score), Math.min((seconds + 0.1) / FULL_WEIGHT_SECONDS, 1)];
    const cost = SWITCH_COST[runsOn ? "runningOn" : "usual"];
    paths = paths.map((path) => {
      const { language } = path;
      const from = path.score >= best.score - cost ? path : { ...best, score: best.score - cost };
      const score = from.score + weight * discounted(scores.get(language) as number);
      return { language, score, history: [...from.history, language] };
    });
  }
  return maxBy(paths, ({ score }) => score).history;
}

/** Enough speech to tell, and yet the language that it was given is in doubt. */
export function isUnclear({ scores, seconds }: Observation, language: string): boolean {
  return seconds >= FULL_WEIGHT_SECONDS && (scores.get(language) as number) < Math.log(MIN_CLEAR);
}

const discounted = (score: number): number => Math.min(score + UNCLEAR.lead, 0) + UNCLEAR.share * score;
