/** Knuth-Plass line breaking, with cues of up to two lines in place of lines, and penalties for timing. */
import stringWidth from "string-width";
import { spacedWords, textOf } from "../phrases.js";
import type { Segment, SpacedWord, Span } from "../transcript.js";
import { breakCosts } from "./breaks.js";

export const MIN_SECONDS = 0.8;
export const MAX_SECONDS = 7;
/** A longer pause always starts a new cue. */
const MAX_PAUSE_SECONDS = 1.5;
/** More than anyone says in a cue. It bounds the search where words have no time of their own. */
const MAX_WORDS = 50;
/**
 * Penalties besides those of the breaks: for each cue, for lines that differ by a whole line's width, for a cue that
 * the next leaves too little time, and for each segment boundary within a cue.
 */
const COST = { cue: 3, uneven: 4, tooShort: 40, joined: 20 };
/** A bad break between cues disturbs more than one between lines, which are seen together. */
const CUE_BREAK_WEIGHT = 2;

interface Item extends SpacedWord {
  /** Its start and end columns, if all words were on one line. A full-width character takes two. */
  readonly left: number;
  readonly right: number;
  /** The cost of a break before it. */
  readonly cost: number;
  readonly startsSegment: boolean;
}

/** The cheapest layout of the words before some word. `first`, the start of its last cue, is the back-pointer. */
interface Breakpoint {
  readonly cost: number;
  readonly first: number;
  /** Where the second line starts, or the cue ends if it has one line. */
  readonly second: number;
}

export function layOut(segments: readonly Segment[], width: number): (Span & { text: string })[] {
  const items = itemsOf(segments);
  const best: Breakpoint[] = [{ cost: 0, first: 0, second: 0 }];
  for (let end = 1; end <= items.length; end++) {
    const choices = cuesEndingAt(items, end, width).map((cue) => ({ ...cue, cost: cue.cost + best[cue.first].cost }));
    best.push(choices.reduce((a, b) => (b.cost <= a.cost ? b : a)));
  }
  const cues: (Span & { text: string })[] = [];
  for (let end = items.length; end > 0; end = best[end].first) {
    const { first, second } = best[end];
    const lines = [items.slice(first, second), items.slice(second, end)].filter((line) => line.length > 0);
    const { start } = items[first];
    cues.push({
      start,
      end: Math.min(items[end - 1].end, start + MAX_SECONDS),
      text: lines.map(textOf).join("\n"),
    });
  }
  return cues.reverse();
}

function itemsOf(segments: readonly Segment[]): Item[] {
  let right = 0;
  return segments.map(spacedWords).flatMap((words) => {
    const costs = breakCosts(words);
    return words.map((word, index) => {
      const left = right + word.space.length;
      right = left + stringWidth(word.word);
      return { ...word, left, right, cost: costs[index], startsSegment: index === 0 };
    });
  });
}

/** Each cue that fits, with its own cost. One word always does. */
function cuesEndingAt(items: readonly Item[], end: number, width: number): Breakpoint[] {
  const [last, choices]: [Item, Breakpoint[]] = [items[end - 1], []];
  let joins = 0;
  for (let first = end - 1; first >= Math.max(end - MAX_WORDS, 0); first--) {
    const [item, isAlone] = [items[first], first === end - 1];
    const lines = isAlone ? { cost: 0, second: end } : bestLines(items, first, end, width);
    const isTooLong = last.end - item.start > MAX_SECONDS;
    if (!lines || (!isAlone && (isTooLong || items[first + 1].start - item.end > MAX_PAUSE_SECONDS))) break;
    const isTooShort = (items[end]?.start ?? Infinity) - item.start < MIN_SECONDS;
    const cost =
      COST.cue + CUE_BREAK_WEIGHT * item.cost + lines.cost + joins * COST.joined + (isTooShort ? COST.tooShort : 0);
    choices.push({ cost, first, second: lines.second });
    if (item.startsSegment) joins++;
  }
  return choices;
}

/** `undefined` if two lines are not enough. */
function bestLines(
  items: readonly Item[],
  first: number,
  end: number,
  width: number,
): Omit<Breakpoint, "first"> | undefined {
  const widthOf = (from: number, to: number): number => items[to - 1].right - items[from].left;
  if (widthOf(first, end) <= width) return { cost: 0, second: end };
  let best: Omit<Breakpoint, "first"> | undefined;
  for (let second = first + 1; second < end; second++) {
    const [upper, lower] = [widthOf(first, second), widthOf(second, end)];
    const cost = items[second].cost + (COST.uneven * Math.abs(upper - lower)) / width;
    if (Math.max(upper, lower) <= width && cost < (best?.cost ?? Infinity)) best = { cost, second };
  }
  return best;
}
