import { maxBy } from "../../core/arrays.js";
import type { LanguageScores } from "../../models/capabilities.js";

/** What a recogniser made of some speech. */
export interface Observation {
  readonly scores: LanguageScores;
  readonly seconds: number;
}

/** What a change of language costs, in log probability. */
const SWITCH_COST = 1;
/** An accent or a noise can put the right language this far behind, so that much of a lead counts only for a share. */
const UNCLEAR = { lead: 2, share: 0.1 };
/** Shorter speech counts for less. */
const FULL_WEIGHT_SECONDS = 3;

/** The likeliest language of each observation, by Viterbi decoding from the language that was spoken `before`. */
export function likeliestLanguages(observations: readonly Observation[], before: string | undefined): string[] {
  let paths = [...observations[0].scores.keys()].map((language) => ({
    language,
    score: before === undefined || language === before ? 0 : -SWITCH_COST,
    history: [] as string[],
  }));
  for (const { scores, seconds } of observations) {
    const [best, weight] = [maxBy(paths, ({ score }) => score), Math.min((seconds + 0.1) / FULL_WEIGHT_SECONDS, 1)];
    paths = paths.map((path) => {
      const { language } = path;
      const from = path.score >= best.score - SWITCH_COST ? path : { ...best, score: best.score - SWITCH_COST };
      const score = from.score + weight * discounted(scores.get(language) as number);
      return { language, score, history: [...from.history, language] };
    });
  }
  return maxBy(paths, ({ score }) => score).history;
}

export const isUnclear = (scores: LanguageScores): boolean => Math.max(...scores.values()) < Math.log(0.6);

const discounted = (score: number): number => Math.min(score + UNCLEAR.lead, 0) + UNCLEAR.share * score;
