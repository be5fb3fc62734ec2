/** Follows a text through a set of phrases, a few letters at a time. */

/** A text that leaves a phrase pays back its advance at once, so that must stay well within the search's margin. */
const MAX_PENDING = 6;

/** The longest end of the text so far that starts a phrase. */
export class Match {
  /** The length of the phrase that the last step completed, or 0. */
  readonly completed: number;
  /** How far it has come in a phrase that it has not completed, up to `MAX_PENDING`. */
  readonly pending: number;
  /** Whether the letters since the last space start a word of some phrase. */
  readonly isWithin: boolean;
  private readonly steps = new Map<string, Match>();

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
    const known = this.steps.get(letters);
    if (known) return known;
    const match = this.hotwords.matchAtEndOf(this.text + letters);
    this.steps.set(letters, match);
    return match;
  }
}

export class Hotwords {
  /** With a space at each end, where words have spaces, so that only whole words match. */
  private readonly phrases: ReadonlySet<string>;
  /** Every start of a phrase, short of the whole. */
  private readonly starts = new Set<string>();
  readonly opening: Match;
  private readonly matches = new Map<string, Match>();

  constructor(phrases: readonly string[], space: string) {
    this.phrases = new Set(phrases.map((phrase) => space + phrase.replaceAll(" ", space) + space));
    for (const phrase of this.phrases) {
      for (let length = 1; length < phrase.length; length++) this.starts.add(phrase.slice(0, length));
    }
    this.opening = this.matchAtEndOf(space);
  }

  matchAtEndOf(text: string): Match {
    const [whole, open] = [this.phrases, this.starts].map((set) => longestEndIn(set, text));
    const end = whole.length > open.length ? whole : open;
    const match = this.matches.get(end) ?? new Match(this, end, whole, open);
    this.matches.set(end, match);
    return match;
  }
}

function longestEndIn(set: ReadonlySet<string>, text: string): string {
  let start = 0;
  while (start < text.length && !set.has(text.slice(start))) start++;
  return text.slice(start);
}
