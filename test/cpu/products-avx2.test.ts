import { existsSync, readFileSync } from "node:fs";
import { tensor } from "ossicle/tensor";
import { describe, expect, test } from "vitest";
import { describeMicrokernel, hasNativeMicrokernel } from "../../dist/cpu/microkernel/native.node.js";
import { scoped } from "../support/check.ts";
import { projectPath } from "../support/files.ts";
import { testProducts } from "../support/products.ts";

process.env.OSSICLE_NATIVE = "avx2";

/** On Linux this is known without the code under test, so a fallback to wasm fails there. */
const canRun =
  process.platform === "linux"
    ? existsSync(projectPath(`native/build/linux-${process.arch}.node`)) &&
      /\bavx2\b/.test(readFileSync("/proc/cpuinfo", "utf8"))
    : hasNativeMicrokernel("float32");

describe.runIf(canRun)("with the addon, on a processor with AVX2", () => {
  test(
    "OSSICLE_NATIVE=avx2 selects that microkernel, whose fused multiply-add keeps a bit that wasm loses",
    scoped(() => {
      expect(describeMicrokernel()).toBe("native AVX2");
      const [a, b] = [1, -(1 + 2 ** -11)].map((first) => tensor(new Array(17).fill([first, 1 + 2 ** -12])));
      expect(new Set(a.matmul(b.transpose(0, 1)).data())).toEqual(new Set([2 ** -24]));
    }),
  );

  testProducts();
});
