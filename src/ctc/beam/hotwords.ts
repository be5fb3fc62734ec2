/** Hotword matching by an Aho-Corasick automaton, whose states and transitions are built on demand. */

/** A failed partial match loses its look-ahead bonus at once, so that must stay well within the beam threshold. */
export const MAX_PENDING = 6;

/** A state of the automaton: the longest suffix of the text so far that is a prefix of a phrase. */
export class Match {
  /** The length of the phrase that the last step completed, or 0. */
  readonly completed: number;
  /** How far it has come in a phrase that it has not completed, up to `MAX_PENDING`. */
  readonly pending: number;
  /** Whether the letters since the last space start a word of some phrase. */
  readonly isWithin: boolean;
  private readonly transitions = new Map<string, Match>();

  constructor(
    private readonly hotwords: Hotwords,
    private readonly text: string,
    whole: string,
    open: string,
  ) {
    this.completed = whole.trim().length;
    this.pending = Math.min(Math.max(open.trimStart().length - whole.trimStart().length, 0), MAX_PENDING);
    this.isWithin = text.trim() !== "";
  }

  followedBy(letters: string): Match {
    const known = this.transitions.get(letters);
    if (known) return known;
    const match = this.hotwords.matchAtEndOf(this.text + letters);
    this.transitions.set(letters, match);
    return match;
  }
}

export class Hotwords {
  /** With a space at each end, where words have spaces, so that only whole words match. */
  private readonly phrases: ReadonlySet<string>;
  /** Every proper prefix of a phrase. */
  private readonly prefixes = new Set<string>();
  readonly initial: Match;
  private readonly matches = new Map<string, Match>();

  constructor(phrases: readonly string[], space: string) {
    this.phrases = new Set(phrases.map((phrase) => space + phrase.replaceAll(" ", space) + space));
    for (const phrase of this.phrases) {
      for (let length = 1; length < phrase.length; length++) this.prefixes.add(phrase.slice(0, length));
    }
    this.initial = this.matchAtEndOf(space);
  }

  matchAtEndOf(text: string): Match {
    const [whole, open] = [this.phrases, this.prefixes].map((set) => longestSuffixIn(set, text));
    const suffix = whole.length > open.length ? whole : open;
    const match = this.matches.get(suffix) ?? new Match(this, suffix, whole, open);
    this.matches.set(suffix, match);
    return match;
  }
}

function longestSuffixIn(set: ReadonlySet<string>, text: string): string {
  let start = 0;
  while (start < text.length && !set.has(text.slice(start))) start++;
  return text.slice(start);
}
