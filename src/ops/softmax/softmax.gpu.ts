import type { View } from "../../core/view.js";
import type { Argument } from "../../gpu/argument.js";
import { along, source, target } from "../../gpu/arrays.js";
import { acrossTeam, rowsOf, teamKernel } from "../../gpu/teams.js";

/**
 * Defines `oddsOfRow(seat)` for a kernel's `input(row, place)`: a row's largest value, and the total of its odds
 * against that. A row with no finite value has the total 0.
 */
export const ODDS_OF_ROW = /* wgsl */ `
  struct Odds { peak: f32, total: f32 }
  ${acrossTeam("teamPeak", "f32", (a, b) => `larger(${a}, ${b})`)}

  fn oddsOfRow(seat: Seat) -> Odds {
    var peak = LOWEST_FINITE;
    for (var place = seat.member; place < seat.width; place += given.team) { peak = larger(peak, input(seat.row, place)); }
    peak = teamPeak(seat, peak);
    var total = 0f;
    for (var place = seat.member; place < seat.width; place += given.team) {
      total += exponential(input(seat.row, place) - peak);
    }
    return Odds(peak, teamSum(seat, total));
  }`;

const softmaxKernel = teamKernel<{ input: Argument; output: Argument; inLogs: boolean }>(
  () => /* wgsl */ `
    ${ODDS_OF_ROW}

    fn eachRow(seat: Seat) {
      let odds = oddsOfRow(seat);
      let total = select(odds.total, nan(), isZero(odds.total));
      let logTotal = logarithm(total);
      for (var place = seat.member; place < seat.width; place += given.team) {
        let below = input(seat.row, place) - odds.peak;
        setOutput(seat.row, place, select(exponential(below) / total, below - logTotal, inLogs));
      }
    }`,
);

/** From the upstream gradient `g` and the result `y`. */
const gradientKernel = teamKernel<{ g: Argument; y: Argument; output: Argument; inLogs: boolean }>(
  () => /* wgsl */ `
    fn eachRow(seat: Seat) {
      var total = 0f;
      for (var place = seat.member; place < seat.width; place += given.team) {
        total += g(seat.row, place) * select(y(seat.row, place), 1, inLogs);
      }
      total = teamSum(seat, total);
      for (var place = seat.member; place < seat.width; place += given.team) {
        let upstream = g(seat.row, place);
        let result = y(seat.row, place);
        setOutput(seat.row, place, select((upstream - total) * result, upstream - exponential(result) * total, inLogs));
      }
    }`,
);

export function softmaxOnGpu(output: View, input: View, axis: number, inLogs: boolean): void {
  const rows = along(axis);
  softmaxKernel({ input: source(input, rows), output: target(output, rows), inLogs }, rowsOf(input, [axis]));
}

export function softmaxGradientOnGpu(output: View, g: View, y: View, axis: number, inLogs: boolean): void {
  const rows = along(axis);
  gradientKernel({ g: source(g, rows), y: source(y, rows), output: target(output, rows), inLogs }, rowsOf(y, [axis]));
}
