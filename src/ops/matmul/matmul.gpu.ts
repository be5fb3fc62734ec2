import { type Formula, IDENTITY } from "../../core/formula.js";
import { allAxes, ceilDiv, product } from "../../core/shape.js";
import { broadcastTo, transposed, type View } from "../../core/view.js";
import type { Argument } from "../../gpu/argument.js";
import { type Indexing, source, target } from "../../gpu/arrays.js";
import { workgroupKernel } from "../../gpu/kernel.js";
import { rowsOf, teamKernel } from "../../gpu/teams.js";
import { printed } from "../../gpu/wgsl/formula.js";

/** `output[row][column] = finish(left[row] · right[column], ...extras)`, for each matrix of a batch. */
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

/** A workgroup makes this many rows and columns, and a lane holds 8 by 4 of them in registers. */
const TILE = 64;
const TILE_LANES = (TILE * TILE) / 32;
/** With fewer rows or columns, as in a step of decoding, most of a tile's work would be wasted. */
const THINNEST_TILED = 12;

/** Arrays are `(matrix, row, column)`, and for the factors `(matrix, row or column, depth)`. */
type Factors = {
  left: Argument;
  right: Argument;
  output: Argument;
  extras: Argument[];
  epilogue: Argument;
  height: number;
  breadth: number;
};

const finishing = ({ extras }: Factors): string => /* wgsl */ `
  fn put(matrix: i32, row: i32, column: i32, total: f32) {
    if (row >= given.height || column >= given.breadth) { return; }
    setOutput(matrix, row, column, finish(${["total", ...extras.map((_, extra) => `extras${extra}(matrix, row, column)`)]}));
  }`;

/** Copies `SLICE` places in depth of a tile's lines into workgroup memory, four lines to a vector. */
const staging = (factor: "left" | "right", lines: string): string => /* wgsl */ `
  var<workgroup> ${factor}Slice: array<array<vec4f, VECTORS + 1>, SLICE>;

  fn ${factor}Stage(matrix: i32, firstLine: i32, start: i32, lane: i32) {
    for (var slot = lane; slot < SLICE * VECTORS; slot += LANES) {
      // Neighbouring lanes read neighbouring memory.
      let place = select(slot / VECTORS, slot % SLICE, ${factor}IsDenseInDepth);
      let vector = select(slot % VECTORS, slot / SLICE, ${factor}IsDenseInDepth);
      // Lines past the edge repeat the last, and their results are dropped.
      let lines = min(firstLine + 4 * vector + vec4(0, 1, 2, 3), vec4(${lines} - 1));
      var values = vec4f();
      if (start + place < given.depth) {
        values = vec4(${allAxes(4).map((part) => `${factor}(matrix, lines[${part}], start + place)`)});
      }
      ${factor}Slice[place][vector] = values;
    }
  }`;

const tiledKernel = workgroupKernel<
  Factors & { depth: number; leftIsDenseInDepth: boolean; rightIsDenseInDepth: boolean }
>(
  (factors) => /* wgsl */ `
    const TILE = ${TILE};
    const VECTORS = TILE / 4;
    const SLICE = 16;
    ${staging("left", "given.height")}
    ${staging("right", "given.breadth")}
    ${finishing(factors)}

    fn outer(rows: vec4f, columns: vec4f) -> mat4x4f {
      return mat4x4(rows.x * columns, rows.y * columns, rows.z * columns, rows.w * columns);
    }

    fn run(group: i32, lane: i32) {
      let counts = (vec2(given.height, given.breadth) + TILE - 1) / TILE;
      let matrix = group / (counts.x * counts.y);
      let corner = vec2(group / counts.y % counts.x, group % counts.y) * TILE;
      let own = vec2(lane / VECTORS * 2, lane % VECTORS);

      var totals: array<mat4x4f, 2>;
      for (var start = 0; start < given.depth; start += SLICE) {
        leftStage(matrix, corner.x, start, lane);
        rightStage(matrix, corner.y, start, lane);
        workgroupBarrier();
        var upper = mat4x4f();
        var lower = mat4x4f();
        for (var place = 0; place < SLICE; place++) {
          let columns = rightSlice[place][own.y];
          upper += outer(leftSlice[place][own.x], columns);
          lower += outer(leftSlice[place][own.x + 1], columns);
        }
        totals[0] += upper;
        totals[1] += lower;
        workgroupBarrier();
      }

      let first = corner + 4 * own;
      for (var row = 0; row < 8; row++) {
        for (var column = 0; column < 4; column++) {
          put(matrix, first.x + row, first.y + column, totals[row / 4][row % 4][column]);
        }
      }
    }`,
  TILE_LANES,
);

/** A team for each result. */
const gemvKernel = teamKernel<Factors>(
  (factors) => /* wgsl */ `
    ${finishing(factors)}

    fn eachRow(seat: Seat) {
      let matrix = seat.row / (given.height * given.breadth);
      let row = seat.row / given.breadth % given.height;
      let column = seat.row % given.breadth;
      var total = 0f;
      for (var place = seat.member; place < seat.width; place += given.team) {
        total += left(matrix, row, place) * right(matrix, column, place);
      }
      total = teamSum(seat, total);
      if (leads(seat)) { put(matrix, row, column, total); }
    }`,
);

export function multiplyOnGpu({ left, right, output, extras, epilogue = IDENTITY }: GpuProduct): void {
  const { shape } = output.layout;
  const line = shape.length - 2;
  const depthAxes = allAxes(left.layout.shape.length).slice(line + 1);
  // Where the whole batch shares `right`, as it shares a layer's weights, one tall product does the work of many.
  const isShared = allAxes(line).every((axis) => right.layout.strides[axis] === 0 || shape[axis] === 1);
  const [batchAxes, rowAxes] = isShared ? [[], allAxes(line + 1)] : [allAxes(line), [line]];
  const [height, breadth] = [product(rowAxes.map((axis) => shape[axis])), shape[line + 1]];
  const results: Indexing = () => [batchAxes, rowAxes, [line + 1]];
  const factors: Factors = {
    left: source(left, () => [batchAxes, rowAxes, depthAxes]),
    right: source(right, () => [batchAxes, [line], depthAxes]),
    output: target(output, results),
    extras: extras.map((extra) => source(extra, results, "f32")),
    epilogue: printed(epilogue, "f32", 1 + extras.length),
    height,
    breadth,
  };

  const [ofLeft, ofRight] = [left, right].map((factor) => rowsOf(factor, depthAxes));
  const [depth, count] = [ofLeft.width, product(shape)];
  if (Math.min(height, breadth) < THINNEST_TILED) {
    gemvKernel(factors, { count, width: depth, areColumns: (height > breadth ? ofLeft : ofRight).areColumns });
    return;
  }
  tiledKernel(
    { ...factors, depth, leftIsDenseInDepth: !ofLeft.areColumns, rightIsDenseInDepth: !ofRight.areColumns },
    (count / (height * breadth)) * ceilDiv(height, TILE) * ceilDiv(breadth, TILE),
  );
}

export function matmulOnGpu(output: View, a: View, b: View, extras: readonly View[], epilogue?: Formula): void {
  const { shape } = output.layout;
  const [left, right] = [a, transposed(b)].map((view) =>
    broadcastTo(view, [...shape.slice(0, -2), ...view.layout.shape.slice(-2)]),
  );
  multiplyOnGpu({ left, right, output, extras: extras.map((extra) => broadcastTo(extra, shape)), epilogue });
}
