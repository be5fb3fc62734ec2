import { ceilDiv } from "../../core/shape.js";
import type { View } from "../../core/view.js";
import { type Argument, real } from "../../gpu/argument.js";
import { FLAT, ROWS, source, target } from "../../gpu/arrays.js";
import { kernel } from "../../gpu/kernel.js";
import { temporaryOnGpu } from "../../gpu/storage.js";
import { type Rows, rowsOf, teamKernel } from "../../gpu/teams.js";

type Norm = { x: Argument; weight: Argument; output: Argument; eps: Argument };

/** Two passes: the mean of squares less the squared mean cancels badly when the mean is large. */
const MOMENTS = /* wgsl */ `
  struct Moments { mean: f32, scale: f32 }

  fn momentsOf(seat: Seat) -> Moments {
    var total = 0f;
    for (var place = seat.member; place < seat.width; place += given.team) { total += x(seat.row, place); }
    let mean = teamSum(seat, total) / f32(given.width);
    var squares = 0f;
    for (var place = seat.member; place < seat.width; place += given.team) {
      let centred = x(seat.row, place) - mean;
      squares += centred * centred;
    }
    return Moments(mean, inverseSqrt(teamSum(seat, squares) / f32(given.width) + eps()));
  }

  fn normal(row: i32, place: i32, known: Moments) -> f32 { return (x(row, place) - known.mean) * known.scale; }`;

const layerNormKernel = teamKernel<Norm & { bias: Argument }>(
  () => /* wgsl */ `
    ${MOMENTS}

    fn eachRow(seat: Seat) {
      let known = momentsOf(seat);
      for (var place = seat.member; place < seat.width; place += given.team) {
        setOutput(seat.row, place, normal(seat.row, place, known) * weight(place) + bias(place));
      }
    }`,
);

/** It leaves each row's mean and scale in `moments`. */
const inputGradientKernel = teamKernel<Norm & { g: Argument; moments: Argument }>(
  () => /* wgsl */ `
    ${MOMENTS}

    fn eachRow(seat: Seat) {
      let known = momentsOf(seat);
      var totals = vec2f();
      for (var place = seat.member; place < seat.width; place += given.team) {
        totals += g(seat.row, place) * weight(place) * vec2(1, normal(seat.row, place, known));
      }
      let mean = teamSum(seat, totals.x) / f32(given.width);
      let meanAlongNormal = teamSum(seat, totals.y) / f32(given.width);
      for (var place = seat.member; place < seat.width; place += given.team) {
        let ofNormal = g(seat.row, place) * weight(place);
        setOutput(seat.row, place, (ofNormal - mean - normal(seat.row, place, known) * meanAlongNormal) * known.scale);
      }
      if (leads(seat)) {
        setMoments(seat.row, 0, known.mean);
        setMoments(seat.row, 1, known.scale);
      }
    }`,
);

/** An invocation adds up one place over some rows, so that neighbours read neighbouring memory. */
const parameterGradientKernel = kernel<{
  x: Argument;
  g: Argument;
  moments: Argument;
  ofWeight: Argument;
  ofBias: Argument;
  rows: number;
  width: number;
  rowsPerPart: number;
}>(
  () => /* wgsl */ `
    fn each(index: i32) {
      let place = index % given.width;
      let first = index / given.width * given.rowsPerPart;
      var totals = vec2f();
      for (var row = first; row < min(first + given.rowsPerPart, given.rows); row++) {
        totals += g(row, place) * vec2((x(row, place) - moments(row, 0)) * moments(row, 1), 1);
      }
      setOfWeight(index, totals.x);
      setOfBias(index, totals.y);
    }`,
);

export function layerNormOnGpu(output: View, x: View, weight: View, bias: View, eps: number): void {
  layerNormKernel({ ...normOf(output, x, weight, eps), bias: source(bias, FLAT) }, lastAxisOf(x));
}

/** `outputs` are the input's gradient, and partial sums `[parts, width]` of the weight's and of the bias's. */
export function layerNormGradientOnGpu(outputs: readonly View[], g: View, x: View, weight: View, eps: number): void {
  const [ofInput, ofWeight, ofBias] = outputs;
  const [rows, [parts, width]] = [lastAxisOf(x), ofWeight.layout.shape];
  const [norm, moments] = [normOf(ofInput, x, weight, eps), temporaryOnGpu("float32", [rows.count, 2])];
  inputGradientKernel({ ...norm, g: source(g, ROWS), moments: target(moments, ROWS) }, rows);
  parameterGradientKernel(
    {
      x: norm.x,
      g: source(g, ROWS),
      moments: source(moments, ROWS),
      ofWeight: target(ofWeight, FLAT),
      ofBias: target(ofBias, FLAT),
      rows: rows.count,
      width,
      rowsPerPart: ceilDiv(rows.count, parts),
    },
    parts * width,
  );
}

const lastAxisOf = (x: View): Rows => rowsOf(x, [x.layout.shape.length - 1]);

function normOf(output: View, x: View, weight: View, eps: number): Norm {
  return { x: source(x, ROWS), weight: source(weight, FLAT), output: target(output, ROWS), eps: real(eps) };
}
