/**
 * Weights held as float16 and widened as they are read, where that changes none of them. Most checkpoints were trained
 * in float16, so their float32 weights fit it exactly.
 */
import { hasNativeMicrokernel } from "#host/cpu/microkernel/native";
import type { View } from "../../../core/view.js";
import { Grid, pointer, scratch } from "../../../cpu/arguments.js";
import { kernel } from "../../../cpu/kernel.js";
import { elementsOf, temporary } from "../../../cpu/storage.js";
import { EXTRA_BIAS, EXTRA_BITS } from "../../../cpu/wasm/convert.js";
import { type Int, type Pointer, range, repeat, Vector, variable, when } from "../../../cpu/wasm/index.js";
import { temporaryCopy } from "../../map/write.js";
import { float32, PANEL_OUTPUTS, type PackParameters, packLaunch, packPanel } from "./float32.js";
import type { PackJob, WeightFormat, WeightShape } from "./format.js";

const HALVES_PER_VECTOR = 8;
const LARGEST_HALF = 65_504;
const SMALLEST_NORMAL_HALF = 2 ** -14;

export function float16(shape: WeightShape): WeightFormat | undefined {
  const plain = float32(shape);
  if (plain.depth % HALVES_PER_VECTOR !== 0 || !hasNativeMicrokernel("float16")) return undefined;
  return { ...plain, microkernel: "float16", dtype: "float16", pack: (job) => packExactly(job, plain.blockDepth) };
}

/** The same for any weights within float16's range, which it rounds. */
export function roundedFloat16(shape: WeightShape): WeightFormat | undefined {
  const exact = float16(shape);
  const rounded = (weights: View): View => temporaryCopy(temporaryCopy(weights, "float16"), "float32");
  return exact && { ...exact, pack: (job) => exact.pack({ ...job, weights: rounded(job.weights) }) };
}

const packKernel = kernel<PackParameters & { halves: Pointer; isInexact: Pointer }>((parameters, task) =>
  packPanel(parameters, task, (block, extent) => {
    const halves = new Grid(parameters.halves, [extent[1], 1]);
    when(narrowToHalves(halves, block, extent), () => parameters.isInexact.storeInt(1));
    return halves;
  }),
);

function packExactly(job: PackJob, blockDepth: number): boolean {
  const [given, workload] = packLaunch(job, blockDepth);
  const isInexact = temporary("int32", [1]);
  elementsOf(isInexact).fill(0);
  const halves = scratch("float16", PANEL_OUTPUTS * blockDepth);
  packKernel({ ...given, halves, isInexact: pointer(isInexact) }, workload);
  return elementsOf(isInexact)[0] === 0;
}

/** Writes `[height, width]` of float32 as float16, and gives whether any value is inexact. It need not round. */
function narrowToHalves(target: Grid, source: Grid, [height, width]: readonly Int[]): Int {
  const [allBits, lostBits] = [variable(Vector.splat("int32", 0)), variable(Vector.splat("int32", 0))];

  function narrowMagnitudes(values: Vector): Vector {
    const magnitude = values.abs();
    const small = magnitude.atMost(SMALLEST_NORMAL_HALF);
    // At 0.5 a float32's ulp is 2^-24, as for subnormal halves.
    const raised = small.add(0.5);
    allBits.set(allBits.or(values));
    lostBits.set(lostBits.or(raised.sub(0.5).xor(small)).or(magnitude.le(LARGEST_HALF).not()));
    const normal = magnitude
      .bitsAs("int32")
      .shiftRight(EXTRA_BITS)
      .sub(EXTRA_BIAS << 10);
    return normal.atLeast(raised.bitsAs("int32").sub(raised.like(0.5)));
  }

  repeat(height, (row) => {
    const [from, to] = [source.at(row), target.at(row)];
    range(0, width, HALVES_PER_VECTOR, (column) => {
      const [low, high] = [from.at(column).load(), from.at(column).at(4).load()];
      const magnitudes = narrowMagnitudes(low).apply("i16x8.narrow_i32x4_s", narrowMagnitudes(high).source);
      // Narrowing saturates, so it keeps each sign.
      const signs = low.bitsAs("int32").apply("i16x8.narrow_i32x4_s", high.source).and(0x8000_8000);
      to.at(column).storeBits(magnitudes.or(signs));
    });
  });
  return lostBits.or(allBits.and(2 ** EXTRA_BITS - 1)).any();
}
