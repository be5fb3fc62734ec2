import { type Formula, IDENTITY } from "../../core/formula.js";
import { allAxes, ceilDiv, product } from "../../core/shape.js";
import { broadcastTo, transposed, type View } from "../../core/view.js";
import type { Argument } from "../../gpu/argument.js";
import { type Indexing, source, target } from "../../gpu/arrays.js";
import { workgroupKernel } from "../../gpu/kernel.js";
import { rowKernel, rowsOf } from "../../gpu/rows.js";
import { wgslFunction } from "../../gpu/wgsl/formula.js";

/** `output[row][column] = epilogue(left[row] · right[column], ...extras)`, for each matrix of a batch. */
export interface GpuProduct {
  /** `[...batch, rows, ...depth]`. */
  readonly left: View;
  /** `[...batch, columns, ...depth]`. */
  readonly right: View;
  /** `[...batch, rows, columns]`, as are the extras. */
  readonly output: View;
  readonly extras: readonly View[];
  readonly epilogue?: Formula;
}

/** A workgroup computes a tile of this many rows and columns, and a lane holds 8 by 4 of it in registers. */
const TILE = 64;
const TILE_LANES = (TILE * TILE) / 32;
/** With fewer rows or columns, as in a step of decoding, most of a tile's work would be wasted. */
const MIN_TILED_EXTENT = 12;

/** Arrays are `(matrix, row, column)`, and for `left` and `right` `(matrix, row or column, depth)`. */
type Operands = {
  left: Argument;
  right: Argument;
  output: Argument;
  extras: Argument[];
  epilogue: Argument;
  m: number;
  n: number;
};

const storeWithEpilogue = ({ extras }: Operands): string => /* wgsl */ `
  fn storeResult(matrix: i32, row: i32, column: i32, total: f32) {
    if (row >= params.m || column >= params.n) { return; }
    let result = epilogue(${["total", ...extras.map((_, extra) => `extras${extra}(matrix, row, column)`)]});
    setOutput(matrix, row, column, result);
  }`;

/** Stages `TILE_DEPTH` steps of k of a tile's rows or columns (`lines`) in workgroup memory, four to a vector. */
const staging = (operand: "left" | "right", lines: string): string => /* wgsl */ `
  var<workgroup> ${operand}Slice: array<array<vec4f, VECTORS + 1>, TILE_DEPTH>;

  fn ${operand}Stage(matrix: i32, firstLine: i32, start: i32, lane: i32) {
    for (var slot = lane; slot < TILE_DEPTH * VECTORS; slot += LANES) {
      // Neighbouring lanes read neighbouring memory, so that reads coalesce.
      let k = select(slot / VECTORS, slot % TILE_DEPTH, ${operand}IsDenseInDepth);
      let vector = select(slot % VECTORS, slot / TILE_DEPTH, ${operand}IsDenseInDepth);
      // Lines past the edge repeat the last, and their results are dropped.
      let lines = min(firstLine + 4 * vector + vec4(0, 1, 2, 3), vec4(${lines} - 1));
      var values = vec4f();
      if (start + k < params.depth) {
        values = vec4(${allAxes(4).map((part) => `${operand}(matrix, lines[${part}], start + k)`)});
      }
      ${operand}Slice[k][vector] = values;
    }
  }`;

const tiledKernel = workgroupKernel<
  Operands & { depth: number; leftIsDenseInDepth: boolean; rightIsDenseInDepth: boolean }
>(
  (operands) => /* wgsl */ `
    const TILE = ${TILE};
    const VECTORS = TILE / 4;
    const TILE_DEPTH = 16;
    ${staging("left", "params.m")}
    ${staging("right", "params.n")}
    ${storeWithEpilogue(operands)}

    fn outer(rows: vec4f, columns: vec4f) -> mat4x4f {
      return mat4x4(rows.x * columns, rows.y * columns, rows.z * columns, rows.w * columns);
    }

    fn run(group: i32, lane: i32) {
      let counts = (vec2(params.m, params.n) + TILE - 1) / TILE;
      let matrix = group / (counts.x * counts.y);
      let corner = vec2(group / counts.y % counts.x, group % counts.y) * TILE;
      let microtile = vec2(lane / VECTORS * 2, lane % VECTORS);

      var totals: array<mat4x4f, 2>;
      for (var start = 0; start < params.depth; start += TILE_DEPTH) {
        leftStage(matrix, corner.x, start, lane);
        rightStage(matrix, corner.y, start, lane);
        workgroupBarrier();
        var upper = mat4x4f();
        var lower = mat4x4f();
        for (var k = 0; k < TILE_DEPTH; k++) {
          let columns = rightSlice[k][microtile.y];
          upper += outer(leftSlice[k][microtile.x], columns);
          lower += outer(leftSlice[k][microtile.x + 1], columns);
        }
        totals[0] += upper;
        totals[1] += lower;
        workgroupBarrier();
      }

      let first = corner + 4 * microtile;
      for (var row = 0; row < 8; row++) {
        for (var column = 0; column < 4; column++) {
          storeResult(matrix, first.x + row, first.y + column, totals[row / 4][row % 4][column]);
        }
      }
    }`,
  TILE_LANES,
);

/** For thin products: each result is one dot product, which several threads share. */
const gemvKernel = rowKernel<Operands>(
  (operands) => /* wgsl */ `
    ${storeWithEpilogue(operands)}

    fn eachRow(thread: RowThread) {
      let matrix = thread.row / (params.m * params.n);
      let row = thread.row / params.n % params.m;
      let column = thread.row % params.n;
      var total = 0f;
      for (var k = thread.index; k < thread.width; k += params.threadsPerRow) {
        total += left(matrix, row, k) * right(matrix, column, k);
      }
      total = rowSum(thread, total);
      if (isLeader(thread)) { storeResult(matrix, row, column, total); }
    }`,
);

export function multiplyOnGpu({ left, right, output, extras, epilogue = IDENTITY }: GpuProduct): void {
  const { shape } = output.layout;
  const rowAxis = shape.length - 2;
  const depthAxes = allAxes(left.layout.shape.length).slice(rowAxis + 1);
  // Where the whole batch shares `right`, as it shares a layer's weights, one tall product does the work of many.
  const isShared = allAxes(rowAxis).every((axis) => right.layout.strides[axis] === 0 || shape[axis] === 1);
  const [batchAxes, rowAxes] = isShared ? [[], allAxes(rowAxis + 1)] : [allAxes(rowAxis), [rowAxis]];
  const [m, n] = [product(rowAxes.map((axis) => shape[axis])), shape[rowAxis + 1]];
  const results: Indexing = () => [batchAxes, rowAxes, [rowAxis + 1]];
  const operands: Operands = {
    left: source(left, () => [batchAxes, rowAxes, depthAxes]),
    right: source(right, () => [batchAxes, [rowAxis], depthAxes]),
    output: target(output, results),
    extras: extras.map((extra) => source(extra, results, "f32")),
    epilogue: wgslFunction(epilogue, "f32", 1 + extras.length),
    m,
    n,
  };

  const [leftRows, rightRows] = [left, right].map((operand) => rowsOf(operand, depthAxes));
  const [depth, count] = [leftRows.width, product(shape)];
  if (Math.min(m, n) < MIN_TILED_EXTENT) {
    gemvKernel(operands, { count, width: depth, areColumns: (m > n ? leftRows : rightRows).areColumns });
    return;
  }
  tiledKernel(
    { ...operands, depth, leftIsDenseInDepth: !leftRows.areColumns, rightIsDenseInDepth: !rightRows.areColumns },
    (count / (m * n)) * ceilDiv(m, TILE) * ceilDiv(n, TILE),
  );
}

export function matmulOnGpu(output: View, a: View, b: View, extras: readonly View[], epilogue?: Formula): void {
  const { shape } = output.layout;
  const [left, right] = [a, transposed(b)].map((view) =>
    broadcastTo(view, [...shape.slice(0, -2), ...view.layout.shape.slice(-2)]),
  );
  multiplyOnGpu({ left, right, output, extras: extras.map((extra) => broadcastTo(extra, shape)), epilogue });
}
