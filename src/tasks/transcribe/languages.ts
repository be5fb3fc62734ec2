import { maxBy, sum } from "../../core/arrays.js";
import type { LanguageScores } from "../../models/capabilities.js";

/** The language identification scores of some speech. */
export interface Observation {
  readonly scores: LanguageScores;
  readonly seconds: number;
  /** Whether only a short pause separates it from the speech before. */
  readonly isContinuous?: boolean;
}

/** The transition penalty for a change of language, in log probability. */
const SWITCH_COST = { usual: 1, continuous: 1.6 };
/** An accent or noise can lower the true language's log probability by `margin`, so that much has only `weight`. */
const DISCOUNT = { margin: 2, weight: 0.1 };
/** Shorter speech counts for less. */
const FULL_WEIGHT_SECONDS = 3;
const MIN_CLEAR_PROBABILITY = 0.7;

/** The likeliest language of each observation, by Viterbi decoding from the language that was spoken `before`. */
export function likeliestLanguages(observations: readonly Observation[], before: string | undefined): string[] {
  let paths = [...observations[0].scores.keys()].map((language) => ({
    language,
    score: before === undefined || language === before ? 0 : -SWITCH_COST.usual,
    history: [] as string[],
  }));
  for (const { scores, seconds, isContinuous } of observations) {
    const [best, weight] = [maxBy(paths, ({ score }) => score), Math.min((seconds + 0.1) / FULL_WEIGHT_SECONDS, 1)];
    const cost = SWITCH_COST[isContinuous ? "continuous" : "usual"];
    paths = paths.map((path) => {
      const { language } = path;
      const from = path.score >= best.score - cost ? path : { ...best, score: best.score - cost };
      const score = from.score + weight * discounted(scores.get(language) as number);
      return { language, score, history: [...from.history, language] };
    });
  }
  return maxBy(paths, ({ score }) => score).history;
}

/** Whether `language` has a low probability although the speech is long enough to tell. */
export function isUnclear({ scores, seconds }: Observation, language: string): boolean {
  return seconds >= FULL_WEIGHT_SECONDS && (scores.get(language) as number) < Math.log(MIN_CLEAR_PROBABILITY);
}

/** The scores of some languages, given that it is one of them. */
export function among(scores: LanguageScores, codes: readonly string[]): LanguageScores {
  const kept = [...scores].filter(([code]) => codes.includes(code));
  const total = Math.log(sum(kept.map(([, score]) => Math.exp(score))));
  return new Map(kept.map(([code, score]) => [code, score - total]));
}

/** The likeliest language by two models together. One that the second lacks counts as its likeliest. */
export function likeliestByBoth(first: LanguageScores, second: LanguageScores): string {
  const best = Math.max(...second.values());
  return maxBy(first, ([code, score]) => score + (second.get(code) ?? best))[0];
}

const discounted = (score: number): number => Math.min(score + DISCOUNT.margin, 0) + DISCOUNT.weight * score;
