/**
 * Kernels in which a team of lanes shares each row. A long row gets a whole workgroup, and short ones share one. The
 * size of a team is data, so no row length compiles a kernel of its own.
 */
import { ceilDiv, product } from "../core/shape.js";
import type { View } from "../core/view.js";
import { LIMITS } from "./constants.js";
import { type Arguments, workgroupKernel } from "./kernel.js";

const MIN_PLACES_PER_MEMBER = 4;
/** This many neighbouring lanes read memory together. */
const LANES_PER_READ = 32;

export interface Rows {
  readonly count: number;
  readonly width: number;
  /** Whether neighbours in memory belong to different rows. Neighbouring lanes then do, too. */
  readonly areColumns: boolean;
}

/** The rows of a view whose places run through `axes`. */
export function rowsOf({ layout: { shape, strides } }: View, axes: readonly number[]): Rows {
  const [inRow, others] = [true, false].map((wanted) =>
    [...shape.keys()].filter((axis) => axes.includes(axis) === wanted),
  );
  const finest = (some: number[]): number =>
    Math.min(...some.map((axis) => (shape[axis] > 1 && Math.abs(strides[axis])) || Infinity));
  const [width, count] = [inRow, others].map((some) => product(some.map((axis) => shape[axis])));
  return { count, width, areColumns: finest(others) < finest(inRow) };
}

/** How many lanes share a row, and how far apart they sit. Both are powers of two. */
export function teamFor({ count, width, areColumns }: Rows): { team: number; spacing: number } {
  const powerOfTwo = (max: number): number => 2 ** Math.floor(Math.log2(Math.max(max, 1)));
  const spacing = areColumns ? powerOfTwo(Math.min(count, LANES_PER_READ)) : 1;
  return { team: powerOfTwo(Math.min(width / MIN_PLACES_PER_MEMBER, LIMITS.lanes / spacing)), spacing };
}

/**
 * Its source defines `fn eachRow(seat: Seat)`, where a member takes the places from `seat.member` up to `seat.width`,
 * `given.team` apart. Every lane must reach each call across the team.
 */
export function teamKernel<Given extends Arguments>(
  source: (given: Given) => string,
): (given: Given, rows: Rows) => void {
  const inWorkgroups = workgroupKernel<Given>(
    (given) => /* wgsl */ `
      struct Seat {
        lane: i32,
        row: i32,
        member: i32,
        // 0 for a team past the last row.
        width: i32,
        // How many members, from the first on, have a value to contribute.
        contributors: i32,
      }

      fn leads(seat: Seat) -> bool { return seat.member == 0 && seat.row < given.rows; }
      ${acrossTeam("teamSum", "f32", (a, b) => `${a} + ${b}`)}
      ${source(given)}

      fn run(group: i32, lane: i32) {
        let teamInGroup = lane / (given.spacing * given.team) * given.spacing + lane % given.spacing;
        let row = group * (LANES / given.team) + teamInGroup;
        eachRow(Seat(lane, row, lane / given.spacing % given.team, select(0, given.width, row < given.rows), given.team));
      }`,
  );
  return (given, rows) => {
    const { team, spacing } = teamFor(rows);
    const sizes = { team, spacing, rows: rows.count, width: rows.width };
    inWorkgroups({ ...given, ...sizes }, ceilDiv(rows.count * team, LIMITS.lanes));
  };
}

/** Defines `name(seat, value)`, which gives every member the team's values, combined in the members' order. */
export function acrossTeam(name: string, type: string, combine: (a: string, b: string) => string): string {
  const values = `${name}Values`;
  return /* wgsl */ `
    var<workgroup> ${values}: array<${type}, LANES>;

    fn ${name}(seat: Seat, value: ${type}) -> ${type} {
      ${values}[seat.lane] = value;
      workgroupBarrier();
      for (var reach = 1; reach < given.team; reach *= 2) {
        if ((seat.member & (2 * reach - 1)) == 0 && seat.member + reach < seat.contributors) {
          ${values}[seat.lane] = ${combine(`${values}[seat.lane]`, `${values}[seat.lane + reach * given.spacing]`)};
        }
        workgroupBarrier();
      }
      let result = ${values}[seat.lane - seat.member * given.spacing];
      workgroupBarrier();
      return result;
    }`;
}
