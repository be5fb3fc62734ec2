/**
 * Frozen weights, prepacked for the microkernel. A product with them packs nothing, and one with a single row streams
 * them at the speed of memory. They replace the checkpoint's rows, so the weights are still held once.
 */
import { hasNativeMicrokernel } from "#host/cpu/microkernel/native";
import { OssicleError } from "../../core/errors.js";
import { isRowMajor, narrow, rowMajor } from "../../core/layout.js";
import { product, roundUp, type Shape, sameShape } from "../../core/shape.js";
import { Storage } from "../../core/storage.js";
import { untilOperationEnds } from "../../core/temporaries.js";
import { axisLast, type View, withLayout } from "../../core/view.js";
import { allocateOnCpu } from "../../cpu/storage.js";
import { copyInto, rowMajorView } from "../map/write.js";
import { float16, roundedFloat16 } from "./formats/float16.js";
import { float32, PANEL_OUTPUTS } from "./formats/float32.js";
import type { WeightFormat, WeightShape } from "./formats/format.js";
import { int8 } from "./formats/int8.js";
import { int16 } from "./formats/int16.js";

/** NEON has no instruction that makes int16 faster than floats. */
const suitsInt16 = (): boolean => hasNativeMicrokernel("int16") || !hasNativeMicrokernel("float32");

/** Each falls back to a later one where it does not suit a layer. */
const WEIGHT_FORMATS = {
  /** The fastest here that is as exact as float16. */
  auto: (shape: WeightShape): WeightFormat =>
    (suitsInt16() ? int16(shape) : roundedFloat16(shape)) ?? WEIGHT_FORMATS.float16(shape),
  int8: (shape: WeightShape): WeightFormat => int8(shape) ?? WEIGHT_FORMATS.float16(shape),
  float16: (shape: WeightShape): WeightFormat => float16(shape) ?? float32(shape),
  float32,
};

export type WeightFormatName = keyof typeof WEIGHT_FORMATS;

/** The columns of the widest register tile. */
export const COLUMNS_PER_CALL = 4 * PANEL_OUTPUTS;

/**
 * The storage of weights of `[outputs, channels]` or `[outputs, channels, taps]`. It holds
 * `[group][block][panel][depth][lane]`, with the taps outermost in depth, as a window has them where the channels are
 * last.
 */
export class PackedWeights extends Storage {
  readonly device = "cpu";
  format: WeightFormat;
  /** The outputs of one group, in whole panels. */
  readonly columns: number;
  /** Transformed weights that a kernel caches here, such as Winograd's. They are freed with the rest. */
  readonly derived: View[] = [];
  private readonly sizes: WeightShape;
  private allocated: View | undefined;

  constructor(
    private readonly shape: Shape,
    readonly groups: number,
    format: WeightFormatName,
  ) {
    super(0);
    const [outputs, channels, taps = 1] = shape;
    this.sizes = { outputs, channels, taps };
    this.format = WEIGHT_FORMATS[format](this.sizes);
    this.columns = roundUp(outputs / groups, PANEL_OUTPUTS);
  }

  /** `[groups, depth * columns]`. Allocated lazily, so that a fallback to float32 leaves no hole in the heap. */
  get panels(): View {
    const { dtype, depth } = this.format;
    this.allocated ??= allocateOnCpu({ dtype, shape: [this.groups, depth * this.columns] });
    return this.allocated;
  }

  override get heldBytes(): number {
    return this.panels.storage.byteLength;
  }

  /**
   * The packed weights behind a view, if it has such. Kernels take them whole and in their own order, so any other view
   * is refused. `byGroup` is for a view of `[groups, outputs / groups, channels]`.
   */
  static behind({ storage, layout }: View, { byGroup = false } = {}): PackedWeights | undefined {
    if (!(storage instanceof PackedWeights)) return undefined;
    const { groups, shape } = storage;
    const expected = byGroup ? [groups, shape[0] / groups, ...shape.slice(1)] : shape;
    const isWhole = layout.offset === 0 && sameShape(withoutLeadingOnes(layout.shape), withoutLeadingOnes(expected));
    return isWhole && isRowMajor(layout) ? storage : storage.address;
  }

  /** Any other kernel reads this, and so fails. */
  get address(): never {
    throw new OssicleError("INTERNAL", "Packed weights were used outside a product. Please report this as a bug.");
  }

  /**
   * Takes the float32 weights of some outputs. With one group they may start at any whole panel; otherwise they must be
   * all.
   */
  fill(weights: View, firstColumn = 0): void {
    const dense = rowMajorView(axisLast(weights, 1));
    const rows = rowMajor([weights.layout.shape[0] / this.groups, product(weights.layout.shape.slice(1))]);
    for (let group = 0; group < this.groups; group++) {
      const fits = this.format.pack({
        weights: withLayout(dense, { ...rows, offset: dense.layout.offset + group * product(rows.shape) }),
        panels: withLayout(this.panels, narrow(this.panels.layout, 0, group, 1)),
        columns: this.columns,
        firstColumn,
      });
      if (fits) continue;
      this.fallBackToFloat32(firstColumn > 0);
      this.fill(weights, firstColumn);
      return;
    }
  }

  /** Writes one output's weights of a matrix, for an embedding that is tied to the output layer. */
  readRow(output: number, target: View): void {
    const [{ depth, blockDepth }, lane] = [this.format, output % PANEL_OUTPUTS];
    this.format.readRow(target, (row) => {
      for (let start = 0; start < depth; start += blockDepth) {
        const length = Math.min(blockDepth, depth - start);
        const offset = start * this.columns + (output - lane) * length + lane;
        copyInto(
          withLayout(row, narrow(row.layout, 0, start, length)),
          withLayout(this.panels, { shape: [length], strides: [PANEL_OUTPUTS], offset }),
        );
      }
    });
  }

  protected free(): void {
    for (const view of [this.allocated, ...this.derived]) view?.storage.release();
  }

  /** Only a format of floats may refuse values, so those packed so far need only a cast. */
  private fallBackToFloat32(keepsValues: boolean): void {
    const old = this.panels;
    [this.allocated, this.format] = [undefined, float32(this.sizes)];
    if (keepsValues) copyInto(this.panels, untilOperationEnds(old));
    else old.storage.release();
  }
}

const withoutLeadingOnes = (shape: Shape): Shape => shape.slice(shape.findIndex((size) => size !== 1));
