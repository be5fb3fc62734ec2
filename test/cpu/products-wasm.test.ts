import { expect, test } from "vitest";
import { describeMicrokernel } from "../../dist/cpu/microkernel/native.node.js";
import { testProducts } from "../support/products.ts";

process.env.OSSICLE_NATIVE = "0";

test("OSSICLE_NATIVE=0 selects the wasm microkernel", () =>
  expect(describeMicrokernel()).toBe("WebAssembly SIMD (OSSICLE_NATIVE=0)"));

testProducts();
