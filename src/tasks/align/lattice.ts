/**
 * The CTC forced-alignment graph of some words, extended for inexact texts: alternative readings of a word, skip edges
 * for words that are not spoken, and a garbage state between words for speech that the text lacks.
 */
import { type Reading, type Readings, SPACE, WILDCARD } from "../../text/reading/reader.js";
import { COSTS, type FrameCosts } from "./costs.js";
import { Graph, NON_EMITTING } from "./graph.js";

/** A word as the search sees it. */
export interface Target {
  readonly parts: Readings;
  /** The labels of its likeliest reading, and the letters that they spell. */
  readonly labels: readonly number[];
  readonly letterCount: number;
  readonly startsPassage: boolean;
  readonly isAnnotation: boolean;
}

/** A bracketed note, a dash or an emoji may be skipped without a warning. */
export const mustBeSaid = ({ labels, isAnnotation }: Target): boolean => labels.length > 0 && !isAnnotation;

/** The frames that a word is aligned to. */
export interface Placement {
  readonly start: number;
  end: number;
  /** Over the frames of its letters. */
  frames: number;
  probabilitySum: number;
  /** By part. One that took no frame has none. */
  readonly readings: (Reading | undefined)[];
}

/** A point in the audio, and the word that comes next there. */
export interface Cut {
  readonly frame: number;
  readonly word: number;
}

interface Owner {
  readonly word: number;
  readonly part: number;
  readonly reading: Reading;
}

export class Lattice {
  private readonly graph = new Graph();
  /** By node, for the states of letters. */
  private readonly owners = new Map<number, Owner>();
  private readonly goal: number;

  /** For the words from `first` up to `end`. */
  constructor(
    private readonly costs: FrameCosts,
    targets: readonly Target[],
    first: number,
    end: number,
  ) {
    const { graph } = this;
    const gapCostBefore = (word: number): number =>
      (targets[word]?.startsPassage ?? true) ? COSTS.betweenSentences : COSTS.withinSentence;
    let gap = this.addGap(0, gapCostBefore(first));
    let skipping: number | undefined;
    for (let word = first; word < end; word++) {
      const { parts, labels, isAnnotation } = targets[word];
      const spokenText = this.addWord(gap, word, parts);
      const [skipped, edgeCost] = [graph.add(NON_EMITTING), isAnnotation ? 0 : COSTS.unspoken * labels.length];
      graph.connect(gap, skipped, gapCostBefore(word) + edgeCost);
      if (skipping !== undefined) graph.connect(skipping, skipped, edgeCost);
      const next = this.addGap(spokenText, gapCostBefore(word + 1));
      graph.connect(skipped, next, gapCostBefore(word + 1));
      if (isAnnotation) graph.connect(gap, next);
      [gap, skipping] = [next, skipped];
    }
    this.goal = gap;
  }

  /** The words aligned within frames `start` up to `end`. With an open end, the text may go on after the frames. */
  place(start: number, end: number, isOpenEnded = false): Map<number, Placement> {
    const { costs, graph } = this;
    const placements = new Map<number, Placement>();
    const states = graph.viterbi(end - start, (frame) => costs.at(start + frame), isOpenEnded ? undefined : this.goal);
    states.forEach((state, offset) => {
      const [owner, frame] = [this.owners.get(state), start + offset];
      // A wildcard's silent frames are not part of its word.
      if (
        !owner ||
        (graph.columns[state] === costs.columns.wildLetter &&
          !costs.emissions.isLetter(costs.emissions.classAt(frame, 0)))
      )
        return;
      const placement = placements.get(owner.word) ?? {
        start: frame,
        end: 0,
        frames: 0,
        probabilitySum: 0,
        readings: [],
      };
      placement.end = frame + 1;
      placement.frames++;
      placement.probabilitySum += costs.emissions.probabilityOf(graph.columns[state], frame);
      placement.readings[owner.part] = owner.reading;
      placements.set(owner.word, placement);
    });
    return placements;
  }

  /** Between two words: any amount of silence, and of speech that the text lacks. */
  private addGap(origin: number, edgeCost: number): number {
    const { graph } = this;
    const [pause, unmatched] = [graph.add(this.costs.columns.pause), graph.add(this.costs.columns.unmatched)];
    const gap = graph.add(NON_EMITTING, pause, origin, unmatched);
    graph.connect(gap, pause);
    graph.connect(gap, unmatched, 2 * edgeCost);
    return gap;
  }

  private addWord(origin: number, word: number, parts: Readings): number {
    const { graph } = this;
    return parts.reduce((before, readings, part) => {
      const entries = part === 0 ? [before] : [before, graph.add(this.costs.columns.space, before)];
      return graph.add(
        NON_EMITTING,
        ...readings.flatMap((reading) => this.addReading(entries, { word, part, reading })),
      );
    }, origin);
  }

  /** Gives the nodes at which it can end. */
  private addReading(entries: readonly number[], owner: Owner): readonly number[] {
    const { graph } = this;
    const { columns, emissions } = this.costs;
    const { labels } = owner.reading;
    let origins = entries;
    labels.forEach((label, place) => {
      if (label === SPACE) return;
      if (origins !== entries) {
        const between = graph.add(labels[place - 1] === SPACE ? columns.space : emissions.vocabulary.blank, ...origins);
        origins = label === labels[place - 1] ? [between] : [between, ...origins];
      }
      const letter = graph.add(label === WILDCARD ? columns.wildLetter : label);
      for (const origin of origins) graph.connect(origin, letter, label === WILDCARD ? COSTS.wildcard : 0);
      if (label === WILDCARD) graph.connect(graph.add(columns.wildGap, letter), letter);
      this.owners.set(letter, owner);
      origins = [letter];
    });
    return origins;
  }
}
