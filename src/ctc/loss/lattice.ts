/**
 * One frame of the CTC forward and backward recursions, inside a kernel. Labels are at positions 1 to `count`, between
 * positions that no path reaches. Blank `i` is the one before label `i`, so the last is at `count + 1`.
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

/** Blanks, labels and the labels' emissions, each as mantissas and exponents. */
export const ARRAYS_PER_COLUMN = 6;

/** The alphas or betas at one frame, and each label's emission there: `exp(logit - max)`, unnormalised. */
export class Column {
  readonly blanks: WideArray;
  readonly labels: WideArray;
  readonly emissions: WideArray;

  constructor(start: Pointer, span: Int) {
    [this.blanks, this.labels, this.emissions] = unrolled(3, (array) => new WideArray(start.at(2 * array, span), span));
  }
}

/** One frame's logits, and their maximum, which the emissions are relative to. */
export interface Frame {
  readonly logits: Row;
  readonly max: Vector;
}

/** Sums over paths, at the blanks and labels of one vector. */
export interface PathSums {
  readonly blank: Wide;
  readonly label: Wide;
}

export class Lattice {
  /** The positions that vectors cover, from 1 on when going forward, and from 0 on when going back. */
  readonly width: Int;
  private readonly zero: Wide;

  /** `classes` holds each position's class, and the blank's where there is no label. */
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
  start({ blanks, labels }: Column, position: IntLike): void {
    range(0, this.width.add(1), LANES[this.type], (index) => {
      for (const array of [blanks, labels]) array.store(index, this.zero);
    });
    blanks.storeOne(position, Wide.constant(this.type, 1));
  }

  /** The sum over the paths that are complete at a column. */
  total({ blanks, labels }: Column): Wide {
    return blanks.splat(this.count.add(1)).add(labels.splat(this.count));
  }

  alphaStep(from: Column, to: Column, frame: Frame): void {
    const pBlank = this.blankEmission(frame);
    for (const array of [to.labels, to.emissions]) array.storeOne(0, this.zero);
    this.eachVector((index) => {
      const emissions = this.labelEmissions(frame, index);
      const { blank, label } = this.incoming(from, index, 1, 0);
      to.emissions.store(index, emissions, 1);
      to.blanks.store(index, blank.mul(pBlank).normalised(), 1);
      to.labels.store(index, label.mul(emissions).normalised(), 1);
    });
  }

  /** `alpha` is the forward column of the same frame. `visit` gets alpha times beta for each vector. */
  betaStep(from: Column, to: Column, alpha: Column, frame: Frame, visit: (index: Int, paths: PathSums) => void): void {
    const pBlank = this.blankEmission(frame);
    this.eachVector((index) => {
      const { blank, label } = this.incoming(from, index, 0, 1);
      const paths = { blank: blank.mul(alpha.blanks.load(index, 1)), label: label.mul(alpha.labels.load(index)) };
      to.labels.store(index, label.mul(alpha.emissions.load(index)).normalised());
      to.blanks.store(index, blank.mul(pBlank).normalised(), 1);
      visit(index, paths);
    });
  }

  eachVector(body: (index: Int) => void): void {
    range(0, this.width, LANES[this.type], body);
  }

  /** The labels at `index + own` can be reached from those at `index + neighbour`, by way of the blanks between. */
  private incoming({ blanks, labels }: Column, index: Int, own: number, neighbour: number): PathSums {
    const between = blanks.load(index, 1);
    const blank = between.add(labels.load(index, neighbour));
    const isRepeat = this.classesAt(index, 0).eq(this.classesAt(index, 1));
    return { blank, label: labels.load(index, own).add(Wide.select(isRepeat, between, blank)) };
  }

  private labelEmissions({ logits, max }: Frame, index: Int): Wide {
    const classes = this.classes.at(index);
    const sources = unrolled(LANES[this.type], (lane) =>
      logits.start.at(classes.at(1 + lane).loadInt(), logits.stride),
    );
    const isEmpty = this.classesAt(index, 1).eq(convert(Vector.fromInt(this.blank), this.type));
    return Wide.exp(isEmpty.select(max.like(-Infinity), Pointer.gather(sources, this.type).sub(max)));
  }

  private blankEmission({ logits, max }: Frame): Wide {
    return Wide.exp(logits.start.at(this.blank, logits.stride).splat(this.type).sub(max));
  }

  /** Lanes as wide as those of the probabilities, to compare. */
  private classesAt(index: Int, offset: number): Vector {
    return this.classes.at(index).at(offset).load(this.type);
  }
}
