/**
 * One frame of the CTC recursions, inside a kernel. Labels sit at places 1 to `count`, between places that no path
 * reaches. Blank `i` is the one before label `i`, so the last is at `count + 1`.
 */
import type { FloatType } from "../../core/dtype.js";
import {
  convert,
  type Int,
  type IntLike,
  LANES,
  Pointer,
  type Row,
  range,
  unrolled,
  Vector,
} from "../../cpu/wasm/index.js";
import { Wide, WideArray } from "./wide.js";

/** Blanks, labels and the labels' odds, each as mantissas and exponents. */
export const ARRAYS_PER_COLUMN = 6;

/** The sums over paths at one frame, and the odds of each label there. */
export class Column {
  readonly blanks: WideArray;
  readonly labels: WideArray;
  readonly odds: WideArray;

  constructor(start: Pointer, span: Int) {
    [this.blanks, this.labels, this.odds] = unrolled(3, (array) => new WideArray(start.at(2 * array, span), span));
  }
}

/** One frame's logits, and their largest, which the odds are relative to. */
export interface Frame {
  readonly logits: Row;
  readonly peak: Vector;
}

/** The paths that arrive at the blanks and labels of one vector, before the frame's odds are counted. */
export interface Arrivals {
  readonly blank: Wide;
  readonly label: Wide;
}

export class Lattice {
  /** The places that vectors cover, from 1 on when going forward, and from 0 on when going back. */
  readonly width: Int;
  private readonly zero: Wide;

  /** `classes` holds each place's class, and the blank's where there is no label. */
  constructor(
    readonly type: FloatType,
    readonly classes: Pointer,
    readonly count: Int,
    readonly blank: Int,
  ) {
    this.width = count.add(1 + LANES[type]).roundDown(LANES[type]);
    this.zero = Wide.constant(type, 0);
  }

  /** Puts all paths on one blank. */
  start({ blanks, labels }: Column, place: IntLike): void {
    range(0, this.width.add(1), LANES[this.type], (index) => {
      for (const array of [blanks, labels]) array.store(index, this.zero);
    });
    blanks.storeOne(place, Wide.constant(this.type, 1));
  }

  /** The sum over the paths that are complete at a column. */
  total({ blanks, labels }: Column): Wide {
    return blanks.splat(this.count.add(1)).add(labels.splat(this.count));
  }

  advance(from: Column, to: Column, frame: Frame): void {
    const ofBlank = this.blankOdds(frame);
    for (const array of [to.labels, to.odds]) array.storeOne(0, this.zero);
    this.eachVector((index) => {
      const odds = this.labelOdds(frame, index);
      const { blank, label } = this.arrivals(from, index, 1, 0);
      to.odds.store(index, odds, 1);
      to.blanks.store(index, blank.mul(ofBlank).normalised(), 1);
      to.labels.store(index, label.mul(odds).normalised(), 1);
    });
  }

  /** `ahead` is the forward column of the same frame. `meet` gets the paths through each vector's blanks and labels. */
  retreat(from: Column, to: Column, ahead: Column, frame: Frame, meet: (index: Int, through: Arrivals) => void): void {
    const ofBlank = this.blankOdds(frame);
    this.eachVector((index) => {
      const { blank, label } = this.arrivals(from, index, 0, 1);
      const through = { blank: blank.mul(ahead.blanks.load(index, 1)), label: label.mul(ahead.labels.load(index)) };
      to.labels.store(index, label.mul(ahead.odds.load(index)).normalised());
      to.blanks.store(index, blank.mul(ofBlank).normalised(), 1);
      meet(index, through);
    });
  }

  eachVector(body: (index: Int) => void): void {
    range(0, this.width, LANES[this.type], body);
  }

  /** The labels at `index + own` can be reached from those at `index + neighbour`, by way of the blanks between. */
  private arrivals({ blanks, labels }: Column, index: Int, own: number, neighbour: number): Arrivals {
    const between = blanks.load(index, 1);
    const blank = between.add(labels.load(index, neighbour));
    const isRepeat = this.classesAt(index, 0).eq(this.classesAt(index, 1));
    return { blank, label: labels.load(index, own).add(Wide.select(isRepeat, between, blank)) };
  }

  private labelOdds({ logits, peak }: Frame, index: Int): Wide {
    const classes = this.classes.at(index);
    const places = unrolled(LANES[this.type], (lane) => logits.start.at(classes.at(1 + lane).loadInt(), logits.stride));
    const isEmpty = this.classesAt(index, 1).eq(convert(Vector.fromInt(this.blank), this.type));
    return Wide.exp(isEmpty.select(peak.like(-Infinity), Pointer.gather(places, this.type).sub(peak)));
  }

  private blankOdds({ logits, peak }: Frame): Wide {
    return Wide.exp(logits.start.at(this.blank, logits.stride).splat(this.type).sub(peak));
  }

  /** Lanes as wide as those of the probabilities, to compare. */
  private classesAt(index: Int, offset: number): Vector {
    return this.classes.at(index).at(offset).load(this.type);
  }
}
