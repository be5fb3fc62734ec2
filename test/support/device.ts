/** For the tests that run once on each device. */
import { initGpu, scope, Tensor } from "ossicle/tensor";
import { expect } from "vitest";

export const device = process.env.TEST_DEVICE ?? "cpu";
if (device === "gpu") await initGpu();

/** Without the dtypes that the device lacks. A row of a table starts with its dtype. */
export const withDtypes = (rows) => rows.filter((row) => device === "cpu" || [row].flat()[0] !== "float64");

/** A tensor's values and type, which outlive it. */
export class Snapshot {
  constructor(
    readonly shape,
    readonly dtype,
    readonly values,
  ) {}
}

/** Runs `body` in a scope, and reads the tensor that it gives, or each one in an array or an object. */
export async function computed(body, on = device) {
  const result = scope(body);
  const entries = result instanceof Tensor ? [["only", result]] : Object.entries(result);
  try {
    const snapshots = [];
    for (const [name, x] of entries) {
      expect(x.device).toBe(on);
      snapshots.push([name, new Snapshot(x.shape, x.dtype, await x.read())]);
    }
    const values = snapshots.map(([, snapshot]) => snapshot);
    return result instanceof Tensor ? values[0] : Array.isArray(result) ? values : Object.fromEntries(snapshots);
  } finally {
    for (const [, x] of entries) x.dispose();
  }
}
