import { someOf } from "../../core/errors.js";

/** What is wrong with one clip of a dataset. The two parts read as one phrase. */
export interface Problem {
  readonly kind: string;
  readonly place: string;
}

const PLACES_SHOWN = 5;

/** Each kind of problem once, with its first few places. */
export function summarise(problems: readonly Problem[]): string {
  const phrases = [...new Set(problems.map(({ kind }) => kind))].map((kind) => {
    const places = problems.filter((problem) => problem.kind === kind).map(({ place }) => place);
    return `${kind} ${someOf(places, PLACES_SHOWN)}`;
  });
  return phrases.join("; ");
}
