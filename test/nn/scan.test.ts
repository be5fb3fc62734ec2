import { LayerNorm, Linear, Module } from "ossicle/nn";
import { keep, randn } from "ossicle/tensor";
import { expect, test } from "vitest";
import { prepacked } from "../../dist/nn/packing.js";
import { Scan } from "../../dist/nn/scan.js";
import { scoped } from "../support/check.ts";

const WIDTH = 128;

class Block extends Module {
  calls = 0;

  constructor(seed, format) {
    super();
    const take = (_, shape, __, factor) => {
      const values = randn(shape, { seed: seed + shape.length }).div(8);
      return factor ? prepacked(values, 1, format) : values;
    };
    this.norm = new LayerNorm(WIDTH, { weights: { take } });
    this.linear = new Linear(WIDTH, WIDTH, { weights: { take } });
  }

  forward(x, shift) {
    this.calls++;
    return this.linear.call(this.norm.call(x.add(shift)), { activation: "gelu", residual: x });
  }
}

/** Checks a scan against a loop, which also compiles the kernels, and gives how often the scan dispatched each block. */
function dispatchesOf(blocks, beforeScan) {
  const x = randn([3, 37, WIDTH], { seed: 0 });
  const inputs = blocks.map((_, index) => [randn([5, WIDTH], { seed: 50 + index }).slice(2)]);
  const expected = blocks.reduce((each, block, index) => block.call(each, ...inputs[index]), x);
  x.clone().copy_(expected);
  beforeScan?.();
  expect(new Scan(blocks).call(x, inputs).data()).toEqual(expected.data());
  return blocks.map(({ calls }) => calls - 1);
}

test(
  "a scan replays one layer on the weights and inputs of the next, until their format changes",
  scoped(() => {
    const formats = ["auto", "auto", "auto", "float32", "float32", "int8"];
    expect(dispatchesOf(formats.map((format, index) => new Block(3 * index, format)))).toEqual([1, 0, 0, 1, 0, 1]);
  }),
);

test(
  "a layer that keeps memory is not replayed, since that memory may have been one of its intermediates",
  scoped(() => {
    const blocks = [0, 3, 6].map((seed) => new Block(seed, "auto"));
    const startKeeping = () => {
      blocks[0].forward = (x, shift) => {
        const result = Block.prototype.forward.call(blocks[0], x, shift);
        blocks[0].kept = keep(randn([WIDTH], { seed: 9 }));
        return result;
      };
    };
    expect(dispatchesOf(blocks, startKeeping)).toEqual([1, 1, 0]);
    using kept = blocks[0].kept;
    expect(kept.data()).toEqual(randn([WIDTH], { seed: 9 }).data());
  }),
);
