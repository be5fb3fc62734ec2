import { expect, test } from "vitest";
import { describeMicrokernel } from "../../dist/cpu/microkernel/native.node.js";
import { testProducts } from "../support/products.ts";

process.env.OSSICLE_NATIVE = "avx2";

test("OSSICLE_NATIVE=avx2 passes over the wider panels", () => expect(describeMicrokernel()).not.toContain("AVX-512"));

testProducts();
