import { expect, test } from "vitest";
import { describePanel } from "../../dist/cpu/panel/native.node.js";
import { testProducts } from "../support/products.ts";

process.env.OSSICLE_NATIVE = "avx2";

test("OSSICLE_NATIVE=avx2 passes over the wider panels", () => expect(describePanel()).not.toContain("AVX-512"));

testProducts();
