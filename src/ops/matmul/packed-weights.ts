/**
 * Frozen weights in the form that the panel reads fastest. A product with them packs nothing and turns nothing, and one
 * with a single row streams them at the speed of memory. They replace the rows, so the weights are still held once,
 * and in float16 if that changes none of them.
 */

import { hasNativePanel } from "#host/cpu/panel/native";
import { OssicleError } from "../../core/errors.js";
import { narrow, rowMajor } from "../../core/layout.js";
import { ceilDiv, product, roundUp, type Shape } from "../../core/shape.js";
import { Storage } from "../../core/storage.js";
import { untilOperationEnds } from "../../core/temporaries.js";
import { axisLast, relaid, type View } from "../../core/view.js";
import { Grid, grid, pointer, scratch } from "../../cpu/arguments.js";
import { kernel } from "../../cpu/kernel.js";
import { type PanelType, stripWidth } from "../../cpu/panel/contract.js";
import { allocateOnCpu, elementsOf, temporary } from "../../cpu/storage.js";
import { eachBlock, type Int, type Pointer, when } from "../../cpu/wasm/index.js";
import { copyInto, rowMajorView } from "../map/write.js";
import { evenBlock } from "./blocking.js";
import { readBytesBack, roundedToBytes, SPREAD_SPAN, wordsOfBlock } from "./bytes.cpu.js";
import { HALVES_PER_VECTOR, tryHalving } from "./halves.cpu.js";
import { pack } from "./strips.js";

export const STRIP_OUTPUTS = stripWidth("float32");
/** The widest tile. */
export const COLUMNS_PER_CALL = 4 * STRIP_OUTPUTS;
const DEEPEST_FLOAT_BLOCK = 512;
/** A shorter block would spend too much on its scales, and a longer one would share them too widely. */
const BYTE_BLOCKS = { shortest: 128, longest: 256 };
/** A layer with fewer outputs is a model's head, which costs nothing and decides everything. */
const FEWEST_BYTE_OUTPUTS = 128;

/** A task packs one strip. */
const packKernel = kernel<{
  strips: Pointer;
  rows: Grid;
  count: Int;
  first: Int;
  columns: Int;
  depth: Int;
  blockDepth: Int;
  /** For strips of float16: room for a block of rows, and a flag to raise if a weight does not fit. */
  halving: Pointer[];
}>(({ strips, rows, count, first, columns, depth, blockDepth, halving: [room, misfit] }, task) => {
  const row = task.mul(STRIP_OUTPUTS);
  eachBlock(depth, blockDepth, (start, length) => {
    const [source, extent] = [rows.from(row, start), [count.sub(row).min(STRIP_OUTPUTS), length]];
    const staged = room ? new Grid(room, [length, 1]) : source;
    if (room) when(tryHalving(staged, source, extent), () => misfit.storeInt(1));
    pack(strips.at(start, columns).at(first.add(row), length), staged, extent);
  });
});

/** The form to pack in, where it suits. "float16" gives way to float32 unless it changes no weight. */
export type Packing = Exclude<PanelType, "float64">;

/**
 * The storage of weights of `[outputs, channels]` or `[outputs, channels, taps]`. It holds
 * `[group][block][strip][depth][lane]`, with the taps outermost in depth, as a window has them where the channels are
 * last.
 */
export class PackedWeights extends Storage {
  readonly device = "cpu";
  type: Packing;
  /** In int8, how many channels share a scale. */
  readonly channelsPerScale: number;
  /** The outputs of one group, in whole strips. */
  readonly columns: number;
  /** Both in elements of the panel. */
  readonly depth: number;
  readonly blockDepth: number;
  /** What a kernel has worked out from them, and keeps until they are freed. */
  readonly derived: View[] = [];
  private allocated: View | undefined;

  constructor(
    private readonly shape: Shape,
    readonly groups: number,
    wanted: Packing,
  ) {
    super(0);
    const [outputs, channels, taps = 1] = shape;
    this.channelsPerScale = wanted === "int8" && outputs >= FEWEST_BYTE_OUTPUTS ? byteBlockFor(channels) : 0;
    const mayHalve = wanted !== "float32" && (channels * taps) % HALVES_PER_VECTOR === 0 && hasNativePanel("float16");
    this.type = this.channelsPerScale > 0 ? "int8" : mayHalve ? "float16" : "float32";
    this.columns = roundUp(outputs / groups, STRIP_OUTPUTS);
    const isFloat = this.type !== "int8";
    this.blockDepth = isFloat
      ? evenBlock(channels * taps, DEEPEST_FLOAT_BLOCK, STRIP_OUTPUTS)
      : wordsOfBlock(this.channelsPerScale);
    this.depth = taps * (isFloat ? channels : (channels / this.channelsPerScale) * this.blockDepth);
  }

  /**
   * `[groups, depth * columns]`. It is made at the first filling, so that giving up float16 leaves no hole in the heap.
   */
  get strips(): View {
    const dtype = this.type === "float16" ? "float16" : "float32";
    this.allocated ??= allocateOnCpu({ dtype, shape: [this.groups, this.depth * this.columns] });
    return this.allocated;
  }

  override get heldBytes(): number {
    return this.strips.storage.byteLength;
  }

  /** The packed weights behind a view, if it has such. Kernels take them whole, so a part of them is refused. */
  static behind({ storage, layout }: View): PackedWeights | undefined {
    if (!(storage instanceof PackedWeights)) return undefined;
    return layout.offset === 0 && product(layout.shape) === product(storage.shape) ? storage : storage.address;
  }

  /** What every other kernel asks for. */
  get address(): never {
    throw new OssicleError("INTERNAL", "Packed weights were used outside a product. Please report this as a bug.");
  }

  /**
   * Takes the float32 weights of some outputs. With one group they may start at any whole strip; otherwise they must be
   * all.
   */
  fill(weights: View, firstOutput = 0): void {
    const dense = rowMajorView(axisLast(weights, 1));
    const words = this.type === "int8" ? roundedToBytes(dense, this.channelsPerScale, true) : dense;
    const { columns, depth, blockDepth } = this;
    const count = weights.layout.shape[0] / this.groups;
    const misfit = temporary("int32", [1]);
    elementsOf(misfit).fill(0);
    const halving = this.type === "float16" ? [scratch("float16", STRIP_OUTPUTS * blockDepth), pointer(misfit)] : [];
    for (let group = 0; group < this.groups; group++) {
      const rows = relaid(words, { ...rowMajor([count, depth]), offset: words.layout.offset + group * count * depth });
      const strips = relaid(this.strips, narrow(this.strips.layout, 0, group, 1));
      packKernel(
        { strips: pointer(strips), rows: grid(rows), count, first: firstOutput, columns, depth, blockDepth, halving },
        { tasks: ceilDiv(count, STRIP_OUTPUTS), work: 2 * count * depth },
      );
    }
    if (elementsOf(misfit)[0] === 0) return;
    this.widen(firstOutput > 0);
    this.fill(weights, firstOutput);
  }

  /** Writes one output's weights of a matrix, for an embedding that is also the last layer. */
  readRow(output: number, target: View): void {
    const words = this.type === "int8" ? temporary("float32", [this.depth]) : target;
    const lane = output % STRIP_OUTPUTS;
    for (let start = 0; start < this.depth; start += this.blockDepth) {
      const length = Math.min(this.blockDepth, this.depth - start);
      const offset = start * this.columns + (output - lane) * length + lane;
      copyInto(
        relaid(words, narrow(words.layout, 0, start, length)),
        relaid(this.strips, { shape: [length], strides: [STRIP_OUTPUTS], offset }),
      );
    }
    if (this.type === "int8") readBytesBack(target, words, this.channelsPerScale);
  }

  protected free(): void {
    for (const view of [this.allocated, ...this.derived]) view?.storage.release();
  }

  private widen(keepsValues: boolean): void {
    const halves = this.strips;
    [this.allocated, this.type] = [undefined, "float32"];
    if (keepsValues) {
      untilOperationEnds(halves);
      copyInto(this.strips, halves);
    } else {
      halves.storage.release();
    }
  }
}

/** The longest that divides the channels, or 0. */
function byteBlockFor(channels: number): number {
  for (let length = BYTE_BLOCKS.longest; length >= BYTE_BLOCKS.shortest; length -= SPREAD_SPAN) {
    if (channels % length === 0) return length;
  }
  return 0;
}
