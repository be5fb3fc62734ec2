/**
 * `node check-microkernels.js ADDON` checks every microkernel that this processor can run against plain loops, and prints their names.
 * It needs nothing else, so that it runs under an emulator.
 */
import assert from "node:assert/strict";
import { createRequire } from "node:module";

const heap = new ArrayBuffer(2 ** 22);
const [ROWS, PANELS, SUMS, BIAS] = [64, 2 ** 20, 2 ** 21, 3 * 2 ** 20];
const [bytes, halves, words] = [new Int8Array(heap), new Uint16Array(heap), new Int32Array(heap)];
const UNTOUCHED = 12_345;
let state = 1;

function random() {
  state = (state * 48_271) % 2_147_483_647;
  return state / 2 ** 30 - 1;
}

/** By its series, which converges everywhere. */
function gelu(x) {
  let [term, sum] = [x, x];
  for (let n = 1; n < 200 && Math.abs(x) < 8; n++) {
    term *= (x * x) / (2 * n + 1);
    sum += term;
  }
  return Math.abs(x) < 8 ? x * (0.5 + (sum * Math.exp(-(x * x) / 2)) / Math.sqrt(2 * Math.PI)) : Math.max(x, 0);
}

const ACTIVATIONS = [
  (x) => x,
  gelu,
  (x) => Math.min(Math.exp(x), 2 ** 127),
  (x) => x / (1 + Math.exp(-x)),
  (x) => Math.max(x, 0),
];

/** Sets a float16 of any sign, often a subnormal one, and gives its value. */
function fillHalf(place) {
  const [isNegative, exponent, fraction] = [2, 15, 1024].map((count) => Math.floor(Math.abs(random()) * count));
  halves[place] = (isNegative << 15) | (exponent << 10) | fraction;
  return (isNegative ? -1 : 1) * (exponent ? 1024 + fraction : 2 * fraction) * 2 ** (exponent - 25);
}

/** The extremes have the largest norm or values that the contract allows. */
function fillInt16(elements, [header, pairTerm, ...steps], isExtreme) {
  const largest = Math.min(Math.floor(46_340 / Math.sqrt(2 * steps.length)), 16_383);
  const values = Array.from({ length: 2 * steps.length }, () =>
    isExtreme ? -largest : Math.round(largest * random()),
  );
  elements[header] = (1.5 + random()) / 30_000;
  words[pairTerm] = 0;
  for (const [index, value] of values.entries()) {
    halves[2 * steps[index >> 1] + (index % 2)] = value;
    if (index % 24 < 8 && index < values.length - (values.length % 24)) words[pairTerm] -= value * values[index + 8];
  }
  return values.map((value) => elements[header] * value);
}

/** Fills one row or column, whose step `k` is at `placeOf(k)`, and gives the values that it stands for. */
function fillLine(type, elements, depth, placeOf, isColumn, isExtreme) {
  const steps = Array.from({ length: depth }, (_, k) => placeOf(k));
  if (type === "float16" && isColumn) return steps.map((place) => fillHalf(place + PANELS / 4));
  if (type === "int16") return fillInt16(elements, steps, isExtreme);
  if (type !== "int8") return steps.map((place) => elements.fill(random(), place, place + 1)[place]);
  const [first, second] = steps.splice(0, 2);
  elements[first] = (1.5 + random()) / 300;
  elements[second] = isColumn ? 0 : random() / 4;
  const values = steps.flatMap((place) =>
    [0, 1, 2, 3].map((byte) => {
      // The extremes are the largest products, which 16-bit sums must survive.
      bytes[4 * place + byte] = isExtreme ? (isColumn ? -127 : -128) : Math.round(127 * random());
      return elements[first] * bytes[4 * place + byte] + elements[second];
    }),
  );
  if (isColumn) elements[second] = values.reduce((a, b) => a + b, 0);
  return values;
}

function check({ instructionSet, type, multiply }, rowCount, columnCount, depth, variant) {
  const elements = type === "float64" ? new Float64Array(heap) : new Float32Array(heap);
  const [rows, panels, sums, bias, width] = [ROWS, PANELS, SUMS, BIAS, 64].map((at) => at / elements.BYTES_PER_ELEMENT);
  const [accumulate, hasBias, asMatrix] = [1, 2, 4].map((bit) => Number((variant & bit) > 0));
  const [activation, rowStride, panelCount] = [
    type === "float64" ? 0 : (variant % 7) % ACTIVATIONS.length,
    depth + 3,
    Math.ceil(columnCount / width),
  ];
  const [panelStride, sumRowStride] = asMatrix ? [width, (panelCount + 1) * width] : [(rowCount + 1) * width, width];
  const inPanels = (column, stride) => Math.floor(column / width) * stride + (column % width);

  const left = Array.from({ length: rowCount }, (_, row) =>
    fillLine(type, elements, depth, (k) => rows + row * rowStride + k, false, row === 1),
  );
  const right = Array.from({ length: columnCount }, (_, column) =>
    fillLine(type, elements, depth, (k) => panels + inPanels(column, depth * width) + k * width, true, column === 1),
  );
  const expected = new Map();
  elements.fill(UNTOUCHED, sums, sums + (rowCount + 1) * (panelCount + 1) * width);
  for (let column = 0; column < panelCount * width; column++) {
    elements[bias + column] = random();
    for (let row = 0; row < rowCount; row++) {
      const place = sums + inPanels(column, panelStride) + row * sumRowStride;
      elements[place] = random();
      const start = accumulate * elements[place] + hasBias * elements[bias + column];
      const sum = right[column]?.reduce((total, value, k) => total + value * left[row][k], start);
      expected.set(place, right[column] && ACTIVATIONS[activation](sum));
    }
  }

  multiply(
    ROWS,
    rowStride,
    rowCount,
    PANELS,
    columnCount,
    depth,
    SUMS,
    panelStride,
    sumRowStride,
    accumulate,
    hasBias * BIAS,
    activation,
    PANELS,
  );
  for (let place = sums; place < sums + (rowCount + 1) * (panelCount + 1) * width; place++) {
    const wanted = expected.has(place) ? (expected.get(place) ?? elements[place]) : UNTOUCHED;
    const bound = (type === "float64" ? 1e-13 : 1e-5) * (1 + Math.abs(wanted));
    assert.ok(
      Object.is(elements[place], wanted) || Math.abs(elements[place] - wanted) <= bound,
      `${instructionSet} ${type}, ${rowCount} x ${columnCount} x ${depth}, variant ${variant}: ${elements[place]} is not ${wanted}`,
    );
  }
}

const microkernels = createRequire(import.meta.url)(process.argv[2]).bind(new Uint8Array(heap));
for (const microkernel of microkernels) {
  const depths = [3, 18, 37, 16, { int16: 2, int8: 2 }[microkernel.type] ?? 0];
  let variant = 0;
  for (const rowCount of [1, 2, 3, 5, 6, 17, 19, 53]) {
    for (const columnCount of [1, 5, 9, 17, 33, 49, 83])
      check(microkernel, rowCount, columnCount, depths[variant % depths.length], variant++);
  }
}
console.log(microkernels.map(({ instructionSet, type }) => `${instructionSet}_${type}`).join(" "));
