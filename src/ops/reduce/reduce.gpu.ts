/** As on the CPU, rows are reduced in blocks, and the blocks' results again. A team takes each block. */
import { DTYPES } from "../../core/dtype.js";
import { IDENTITY } from "../../core/formula.js";
import { ceilDiv } from "../../core/shape.js";
import { repeated, type View } from "../../core/view.js";
import { type Argument, alias } from "../../gpu/argument.js";
import { along, ROWS, source, target, typeOf } from "../../gpu/arrays.js";
import { temporaryOnGpu } from "../../gpu/storage.js";
import { acrossTeam, rowsOf, teamFor, teamKernel } from "../../gpu/teams.js";
import { printed } from "../../gpu/wgsl/formula.js";
import { fill } from "../map/write.js";
import { type Rule, readingOrder } from "./rule.js";

const MAX_PLACES_PER_MEMBER = 64;

const reduceKernel = teamKernel<{
  Value: Argument;
  combine: Argument;
  term: Argument;
  /** `(row, place)`, and `(row, block)`. */
  input: Argument;
  output: Argument;
  inOrder: boolean;
  rowCount: number;
  length: number;
}>(
  () => /* wgsl */ `
    ${acrossTeam("teamTotal", "Value", (a, b) => `combine(${a}, ${b})`)}

    fn eachRow(seat: Seat) {
      let row = seat.row % given.rowCount;
      let block = seat.row / given.rowCount;
      let start = block * given.width;
      let count = min(seat.width, given.length - start);
      // Members take turns, which reads memory best, unless order matters. Each then has a run of places.
      let share = select(1, (given.width + given.team - 1) / given.team, inOrder);
      let first = seat.member * share;
      let end = select(count, min(first + share, count), inOrder);
      let stride = select(given.team, 1, inOrder);

      var total = Value();
      if (first < end) { total = term(input(row, start + first)); }
      for (var place = first + stride; place < end; place += stride) {
        total = combine(total, term(input(row, start + place)));
      }
      var withValues = seat;
      withValues.contributors = (count + share - 1) / share;
      total = teamTotal(withValues, total);
      if (leads(seat)) { setOutput(row, block, total); }
    }`,
);

export function reduceOnGpu(output: View, input: View, axes: readonly number[], rule: Rule): void {
  const { combine, identity, term = IDENTITY } = rule;
  const rows = rowsOf(input, axes);
  if (rows.width === 0) {
    fill(output, identity as number);
    return;
  }
  const width = Math.min(rows.width, teamFor(rows).team * MAX_PLACES_PER_MEMBER);
  const [blocks, type] = [ceilDiv(rows.width, width), typeOf(output)];
  const results =
    blocks > 1
      ? temporaryOnGpu(DTYPES[output.dtype].computesIn, [rows.count, blocks])
      : repeated(output, output.layout.shape.length);

  reduceKernel(
    {
      Value: alias(type),
      combine: printed(combine, type, 2),
      term: printed(term, type, 1),
      input: source(input, along(...readingOrder(input, axes, rule)), type),
      output: target(results, ROWS),
      inOrder: identity === undefined,
      rowCount: rows.count,
      length: rows.width,
    },
    { ...rows, count: rows.count * blocks, width },
  );
  if (blocks > 1) reduceOnGpu(output, results, [1], { combine, identity });
}
