import fc from "fast-check";
import { memory } from "ossicle/tensor";
import { afterEach, beforeEach, expect } from "vitest";

fc.configureGlobal({ seed: 1, numRuns: 100 });

let liveBytes = 0;
beforeEach(() => {
  ({ liveBytes } = memory());
});
afterEach(() => expect(memory().liveBytes, "bytes still held after the test").toBe(liveBytes));
