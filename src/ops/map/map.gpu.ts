import type { ComputeType } from "../../core/dtype.js";
import { type Formula, IDENTITY } from "../../core/formula.js";
import { rowMajor } from "../../core/layout.js";
import { allAxes, ceilDiv, product } from "../../core/shape.js";
import { broadcastTo, merged, type View, withLayout } from "../../core/view.js";
import { type Argument, alias, wgslType } from "../../gpu/argument.js";
import { FLAT, type Indexing, source, targetInRuns } from "../../gpu/arrays.js";
import { LIMITS, WORD_BYTES } from "../../gpu/constants.js";
import { kernel, workgroupKernel } from "../../gpu/kernel.js";
import { temporaryOnGpu } from "../../gpu/storage.js";
import { wgslFunction } from "../../gpu/wgsl/formula.js";
import { densestAxis, inOrderOfStrides } from "./tiling.js";

const TILE = 32;
/** How many fit in workgroup memory. A tile's rows are padded by one element to avoid bank conflicts. */
const MAX_TILES = Math.floor(LIMITS.workgroupBytes / (TILE * (TILE + 1) * WORD_BYTES));
/** Narrower planes would leave most of a tile empty, and their lines are close enough together for the cache. */
const MIN_TILED_EXTENT = 8;

type Mapping = { Value: Argument; compute: Argument; output: Argument; inputs: Argument[] };

/** An invocation writes one word. */
const directKernel = kernel<Mapping>(
  ({ inputs }) => /* wgsl */ `
    fn each(index: i32) {
      var values: Run;
      for (var part = 0; part < RUN; part++) {
        let element = index * RUN + part;
        values[part] = compute(${inputs.map((_, input) => `inputs${input}(element)`)});
      }
      setOutput(index * RUN, values);
    }`,
);

/**
 * A tiled transpose through workgroup memory, fused with the formula. A workgroup reads a tile of each `transposed`
 * input down its columns and writes along the rows, so that both reads and writes coalesce.
 */
const tiledKernel = workgroupKernel<Mapping & { transposed: Argument[]; height: number; width: number }>(
  ({ inputs, transposed }) => /* wgsl */ `
    const TILE = ${TILE};
    var<workgroup> tiles: array<array<array<Value, TILE + 1>, TILE>, ${transposed.length}>;

    fn run(group: i32, lane: i32) {
      let extent = vec2(params.height, params.width);
      let counts = (extent + TILE - 1) / TILE;
      let plane = group / (counts.x * counts.y);
      let corner = vec2(group / counts.y % counts.x, group % counts.y) * TILE;

      for (var i = lane; i < TILE * TILE; i += LANES) {
        let within = vec2(i % TILE, i / TILE);
        let at = corner + within;
        if (any(at >= extent)) { continue; }
        ${transposed
          .map((_, input) => `tiles[${input}][within.x][within.y] = transposed${input}(plane, at.x, at.y);`)
          .join("\n")}
      }
      workgroupBarrier();

      for (var i = lane * RUN; i < TILE * TILE; i += LANES * RUN) {
        let within = vec2(i / TILE, i % TILE);
        let at = corner + within;
        if (any(at >= extent)) { continue; }
        var values: Run;
        for (var part = 0; part < RUN; part++) {
          values[part] = compute(${[
            ...transposed.map((_, input) => `tiles[${input}][within.x][within.y + part]`),
            ...inputs.map((_, input) => `inputs${input}(plane, at.x, at.y + part)`),
          ]});
        }
        setOutput(plane, at.x, at.y, values);
      }
    }`,
);

export function mapOnGpu(output: View, inputs: readonly View[], formula: Formula, computeType: ComputeType): void {
  const count = product(output.layout.shape);
  if (count === 0) return;
  const used = withinBindings(
    formula.inputs.map((index) => inputs[index]),
    computeType,
  );
  const all = [output, ...used.map((input) => broadcastTo(input, output.layout.shape))];
  const [result, ...operands] = merged(inOrderOfStrides(all), 2);
  const { shape } = result.layout;
  const [type, last] = [wgslType(computeType), shape.length - 1];

  const sourcesAt = (slots: number[], indexing: Indexing): Argument[] =>
    slots.map((slot) => source(operands[slot], indexing, type));
  function mapping(indexing: Indexing, order: number[]): [Omit<Mapping, "inputs">, runLength: number] {
    const { runs, length } = targetInRuns(result, indexing, type);
    const parameters = order.map((slot) => formula.inputs[slot]);
    return [{ Value: alias(type), compute: wgslFunction(formula, type, parameters), output: runs }, length];
  }

  const slots = allAxes(operands.length);
  const transposedAxis = operands.map(densestAxis).find((axis) => axis !== last);
  if (transposedAxis === undefined || Math.min(shape[transposedAxis], shape[last]) < MIN_TILED_EXTENT) {
    const [common, runLength] = mapping(FLAT, slots);
    directKernel({ ...common, inputs: sourcesAt(slots, FLAT) }, count / runLength);
    return;
  }
  const planes: Indexing = () => [allAxes(last).toSpliced(transposedAxis, 1), [transposedAxis], [last]];
  const transposed = slots.filter((slot) => densestAxis(operands[slot]) === transposedAxis).slice(0, MAX_TILES);
  const others = slots.filter((slot) => !transposed.includes(slot));
  const [[common], height, width] = [mapping(planes, [...transposed, ...others]), shape[transposedAxis], shape[last]];
  tiledKernel(
    { ...common, transposed: sourcesAt(transposed, planes), inputs: sourcesAt(others, planes), height, width },
    (count / (height * width)) * ceilDiv(height, TILE) * ceilDiv(width, TILE),
  );
}

/** A kernel can bind only a few buffers, so the inputs that find no binding are copied into one that they share. */
function withinBindings(inputs: readonly View[], type: ComputeType): readonly View[] {
  if (new Set(inputs.map(({ storage }) => storage)).size < LIMITS.bindings) return inputs;
  const surplus = inputs.slice(LIMITS.bindings - 2);
  const sizes = surplus.map(({ layout }) => product(layout.shape));
  const pooled = temporaryOnGpu(type, [sizes.reduce((a, b) => a + b)]);
  let offset = 0;
  const copies = surplus.map((input, index) => {
    const copy = withLayout(pooled, { ...rowMajor(input.layout.shape), offset });
    mapOnGpu(copy, [input], IDENTITY, type);
    offset += sizes[index];
    return copy;
  });
  return [...inputs.slice(0, -copies.length), ...copies];
}
