import { expect, test } from "vitest";
import { describePanel } from "../../dist/cpu/panel/native.node.js";
import { testProducts } from "../support/products.ts";

process.env.OSSICLE_NATIVE = "0";

test("OSSICLE_NATIVE=0 selects the wasm panel", () =>
  expect(describePanel()).toBe("WebAssembly SIMD (OSSICLE_NATIVE=0)"));

testProducts();
