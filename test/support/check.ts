import { scope, Tensor } from "ossicle/tensor";
import { expect } from "vitest";
import { Snapshot } from "./device.ts";

/** A test body whose tensors are freed when it ends. */
export const scoped =
  (body) =>
  (...row) =>
    scope(() => void body(...row));

const valuesOf = (x) => (x instanceof Tensor ? x.data() : x instanceof Snapshot ? x.values : x);

/** Every value is within `absolute + relative * |expected|`. NaN and infinities must match exactly. */
export function expectClose(actual, expected, absolute, relative = 0) {
  if (actual.shape && expected.shape) expect(actual.shape).toEqual(expected.shape);
  const [got, wanted] = [valuesOf(actual), valuesOf(expected)];
  expect(got.length).toBe(wanted.length);
  const isClose = (value, index) =>
    Number.isFinite(value)
      ? Math.abs(got[index] - value) <= absolute + relative * Math.abs(value)
      : Object.is(got[index], value);
  const index = wanted.findIndex((value, at) => !isClose(value, at));
  expect(index, `got ${got[index]} where ${wanted[index]} was expected, at index`).toBe(-1);
}

/** Matches an OssicleError. */
export const failure = (code, message = /./) =>
  expect.objectContaining({ name: "OssicleError", code, message: expect.stringMatching(message) });

/** Matches what the command prints for an error. */
export const oneLine = (pattern) => expect.stringMatching(new RegExp(`^ossicle: .*${pattern}.*\\n$`));
