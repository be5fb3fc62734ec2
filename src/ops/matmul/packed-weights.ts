/**
 * Frozen weights in the form that the panel reads fastest. A product with them packs nothing and turns nothing, and one
 * with a single row streams them at the speed of memory. They replace the rows, so the weights are still held once.
 */
import { OssicleError } from "../../core/errors.js";
import { narrow, rowMajor } from "../../core/layout.js";
import { ceilDiv, product, roundUp, type Shape } from "../../core/shape.js";
import { type Precision, Storage } from "../../core/storage.js";
import { axisLast, relaid, type View } from "../../core/view.js";
import { type Grid, grid, pointer } from "../../cpu/arguments.js";
import { kernel } from "../../cpu/kernel.js";
import { INT8_HEADER, stripWidth } from "../../cpu/panel/contract.js";
import { allocateOnCpu, elementsOf } from "../../cpu/storage.js";
import { eachBlock, type Int, type Pointer } from "../../cpu/wasm/index.js";
import { rowMajorView } from "../map/write.js";
import { gatherBack, roundedToBytes, SPREAD_SPAN, wordsOfBlock } from "./bytes.cpu.js";
import { evenBlock, pack } from "./strips.js";

export const STRIP_OUTPUTS = stripWidth("float32");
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
}>(({ strips, rows, count, first, columns, depth, blockDepth }, task) => {
  const row = task.mul(STRIP_OUTPUTS);
  eachBlock(depth, blockDepth, (start, length) => {
    const strip = strips.at(start, columns).at(first.add(row), length);
    pack(strip, rows.from(row, start), [count.sub(row).min(STRIP_OUTPUTS), length]);
  });
});

/**
 * The storage of weights of `[outputs, channels]` or `[outputs, channels, taps]`. It holds `[group][block][strip][depth][lane]`,
 * with the taps outermost in depth, as a window has them where the channels are last.
 */
export class PackedWeights extends Storage {
  readonly device = "cpu";
  readonly type: Precision;
  /** In int8, how many channels share a scale. */
  readonly channelsPerScale: number;
  /** The outputs of one group, in whole strips. */
  readonly columns: number;
  /** Both in elements of the panel. */
  readonly depth: number;
  readonly blockDepth: number;
  /** `[groups, depth * columns]`. */
  readonly strips: View;

  constructor(
    private readonly shape: Shape,
    readonly groups: number,
    precision: Precision,
  ) {
    super(0);
    const [outputs, channels, taps = 1] = shape;
    this.channelsPerScale = precision === "int8" && outputs >= FEWEST_BYTE_OUTPUTS ? byteBlockFor(channels) : 0;
    this.type = this.channelsPerScale > 0 ? "int8" : "float32";
    this.columns = roundUp(outputs / groups, STRIP_OUTPUTS);
    const isFloat = this.type === "float32";
    this.blockDepth = isFloat
      ? evenBlock(channels * taps, DEEPEST_FLOAT_BLOCK, STRIP_OUTPUTS)
      : wordsOfBlock(this.channelsPerScale);
    this.depth = taps * (isFloat ? channels : (channels / this.channelsPerScale) * this.blockDepth);
    this.strips = allocateOnCpu({ dtype: "float32", shape: [groups, this.depth * this.columns] });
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

  /** Takes the float32 weights of some outputs. With one group they may start at any whole strip; otherwise they must be all. */
  fill(weights: View, firstOutput = 0): void {
    const dense = rowMajorView(axisLast(weights, 1));
    const words = this.type === "int8" ? roundedToBytes(dense, this.channelsPerScale, true) : dense;
    const { columns, depth, blockDepth } = this;
    const count = weights.layout.shape[0] / this.groups;
    for (let group = 0; group < this.groups; group++) {
      const rows = relaid(words, { ...rowMajor([count, depth]), offset: words.layout.offset + group * count * depth });
      const strips = relaid(this.strips, narrow(this.strips.layout, 0, group, 1));
      packKernel(
        { strips: pointer(strips), rows: grid(rows), count, first: firstOutput, columns, depth, blockDepth },
        { tasks: ceilDiv(count, STRIP_OUTPUTS), work: 2 * count * depth },
      );
    }
  }

  /** Writes one output's weights of a matrix, for an embedding that is also the last layer. */
  readRow(output: number, target: Float32Array): void {
    const floats = elementsOf(this.strips);
    const bytes = new Int8Array(floats.buffer, floats.byteOffset, floats.byteLength);
    const lane = output % STRIP_OUTPUTS;
    let channel = 0;
    for (let start = 0; start < this.depth; start += this.blockDepth) {
      const length = Math.min(this.blockDepth, this.depth - start);
      const first = start * this.columns + (output - lane) * length + lane;
      for (let step = this.type === "int8" ? INT8_HEADER : 0; step < length; step++) {
        const place = first + step * STRIP_OUTPUTS;
        if (this.type === "float32") target[channel++] = floats[place];
        else for (let byte = 0; byte < 4; byte++) target[channel++] = floats[first] * bytes[4 * place + byte];
      }
    }
    if (this.type === "int8") gatherBack(target.subarray(0, channel));
  }

  protected free(): void {
    this.strips.storage.release();
  }
}

/** The longest that divides the channels, or 0. */
function byteBlockFor(channels: number): number {
  for (let length = BYTE_BLOCKS.longest; length >= BYTE_BLOCKS.shortest; length -= SPREAD_SPAN) {
    if (channels % length === 0) return length;
  }
  return 0;
}
