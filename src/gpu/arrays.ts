/**
 * Views as kernels see them: arrays with a fixed number of indices, whatever the view's rank, strides and dtype. One
 * index may run through several axes in row-major order, so no kernel needs a copy of a strided operand.
 */
import { DTYPES, type DType } from "../core/dtype.js";
import { type Layout, mergeAxes, pickAxes } from "../core/layout.js";
import { allAxes } from "../core/shape.js";
import type { View } from "../core/view.js";
import { type Access, type Argument, type ShaderLocation, type WgslType, wgslType } from "./argument.js";
import { WORD_BYTES } from "./constants.js";
import { bufferOf } from "./storage.js";
import { decoded, encoded } from "./wgsl/bits.js";

/** For each index of an array, the axes that it runs through. */
export type Indexing = (rank: number) => readonly (readonly number[])[];

/** `array(element)`. */
export const FLAT: Indexing = (rank) => [allAxes(rank)];
/** An index for each axis. */
export const BY_AXIS: Indexing = (rank) => allAxes(rank).map((axis) => [axis]);
/** `array(row, position)`, where the position runs through `axes`, and the row through all others. */
export const along =
  (...axes: number[]): Indexing =>
  (rank) => [allAxes(rank).filter((axis) => !axes.includes(axis)), axes];
export const ROWS: Indexing = (rank) => along(rank - 1)(rank);

/**
 * Statements that split the row-major `index` of an element into its `row` and its `position` along an axis of
 * `params.length` elements that are `params.inner` apart.
 */
export const ROW_AND_POSITION = /* wgsl */ `
  let row = index / (params.length * params.inner) * params.inner + index % params.inner;
  let position = index / params.inner % params.length;`;

export const setterOf = (name: string): string => `set${name[0].toUpperCase()}${name.slice(1)}`;

export const typeOf = ({ dtype }: View): WgslType => wgslType(DTYPES[dtype].computesIn);

/** In a kernel, `name(...indices)` gives an element as `type`. */
export function source(view: View, indexing: Indexing, type = typeOf(view)): Argument {
  return new GpuArray(view, indexing, type, "read");
}

/** As `source`, and `setName(...indices, value)` changes an element. */
export function target(view: View, indexing: Indexing, type = typeOf(view)): Argument {
  return new GpuArray(view, indexing, type, perWord(view.dtype) > 1 ? "atomic" : "write");
}

/**
 * As `source`, and `setName(...indices, values)` changes a `Run` of `RUN` neighbours along the last index. Narrow
 * elements go a word at a time where they can, which needs no atomics.
 */
export function targetInRuns(view: View, indexing: Indexing, type: WgslType): { runs: Argument; length: number } {
  const length = fillsWords(view, indexing) ? perWord(view.dtype) : 1;
  return {
    runs: new GpuArray(view, indexing, type, length < perWord(view.dtype) ? "atomic" : "write", length),
    length,
  };
}

const perWord = (dtype: DType): number => WORD_BYTES / DTYPES[dtype].bytes;

const layoutsOf = ({ layout }: View, indexing: Indexing): Layout[] =>
  indexing(layout.shape.length).map((axes) => mergeAxes([pickAxes(layout, axes)], 1)[0]);

function fillsWords(view: View, indexing: Indexing): boolean {
  const layouts = layoutsOf(view, indexing);
  const [shape, strides] = [layouts.flatMap((each) => each.shape), layouts.flatMap((each) => each.strides)];
  const steps = strides.slice(0, -1).filter((_, axis) => shape[axis] > 1);
  const counts = [view.layout.offset, ...steps, ...shape.slice(-1)];
  return strides.at(-1) === 1 && counts.every((count) => count % perWord(view.dtype) === 0);
}

class GpuArray implements Argument {
  readonly key: string;
  /** The offset, and then each axis's size and stride. */
  readonly words: number[];
  readonly use: { buffer: GPUBuffer; access: Access };
  /** How many axes each index runs through. */
  private readonly ranks: number[];
  private readonly dtype: DType;

  constructor(
    view: View,
    indexing: Indexing,
    private readonly type: WgslType,
    access: Access,
    private readonly runLength?: number,
  ) {
    const layouts = layoutsOf(view, indexing);
    this.ranks = layouts.map(({ shape }) => shape.length);
    this.dtype = view.dtype;
    this.key = `${access} ${view.dtype} ${type} ${runLength} ${this.ranks}`;
    this.words = [view.layout.offset];
    for (const { shape, strides } of layouts) shape.forEach((size, axis) => void this.words.push(size, strides[axis]));
    this.use = { buffer: bufferOf(view.storage), access };
  }

  declare(name: string, location: ShaderLocation): string {
    const indices = this.ranks.map((_, index) => `index${index}`);
    const parameters = indices.map((index) => `${index}: i32`);
    const locate = /* wgsl */ `
      let at = u32(${this.position(location)});
      let slot = at / ${perWord(this.dtype)};
      let shift = at % ${perWord(this.dtype)} * ${this.bits};`;
    const word = location.isAtomic ? `atomicLoad(&${location.memory}[slot])` : `${location.memory}[slot]`;
    const getter = /* wgsl */ `
      fn ${name}(${parameters}) -> ${this.type} {
        ${locate}
        return ${decoded(`((${word} >> shift) & ${this.mask})`, this.dtype, this.type)};
      }`;
    if (this.use.access === "read") return getter;
    const value = this.runLength ? "values: Run" : `value: ${this.type}`;
    return /* wgsl */ `${getter}
      ${this.runLength ? `const RUN = ${this.runLength}; alias Run = array<${this.type}, RUN>;` : ""}
      fn ${setterOf(name)}(${parameters}, ${value}) {
        ${locate}
        ${this.store(location)}
      }`;
  }

  private get bits(): number {
    return 8 * DTYPES[this.dtype].bytes;
  }

  private get mask(): string {
    return `${2 ** this.bits - 1}u`;
  }

  private position({ word }: ShaderLocation): string {
    const terms = [word(0)];
    let axesBefore = 0;
    for (const [index, rank] of this.ranks.entries()) {
      let rest = `u32(index${index})`;
      for (let axis = rank - 1; axis >= 0; axis--) {
        const [size, stride] = [1, 2].map((part) => word(2 * (axesBefore + axis) + part));
        terms.push(`i32(${axis > 0 ? `${rest} % u32(${size})` : rest}) * ${stride}`);
        rest = `(${rest} / u32(${size}))`;
      }
      axesBefore += rank;
    }
    return terms.join(" + ");
  }

  private store({ memory }: ShaderLocation): string {
    const values = this.runLength ? allAxes(this.runLength).map((index) => `values[${index}]`) : ["value"];
    const bits = values.map((value, index) => `(${encoded(value, this.type, this.dtype)} << ${index * this.bits})`);
    if (this.use.access === "write") return `${memory}[slot] = ${bits.join(" | ")};`;
    return `atomicAnd(&${memory}[slot], ~(${this.mask} << shift)); atomicOr(&${memory}[slot], ${bits} << shift);`;
  }
}
