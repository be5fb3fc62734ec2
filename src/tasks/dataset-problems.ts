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
    const more = places.length - PLACES_SHOWN;
    return `${kind} ${places.slice(0, PLACES_SHOWN).join(", ")}${more > 0 ? ` and ${more} more` : ""}`;
  });
  return phrases.join("; ");
}
