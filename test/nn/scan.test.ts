import { conv1d, Embedding, LayerNorm, Linear, Module } from "ossicle/nn";
import { concat, keep, ones, randn, scope, tensor } from "ossicle/tensor";
import { expect, test } from "vitest";
import { runPreemptibly, runToEnd } from "../../dist/core/steps.js";
import { KernelGraph } from "../../dist/cpu/graph.js";
import { prepacked } from "../../dist/nn/packing.js";
import { Scan } from "../../dist/nn/scan.js";
import { scopedSteps } from "../../dist/tensor/scope.js";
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
  expect(runToEnd(new Scan(blocks).steps(x, inputs)).data()).toEqual(expected.data());
  return blocks.map(({ calls }) => calls - 1);
}

test(
  "a scan replays one layer on the weights and inputs of the next, until their format changes",
  scoped(() => {
    const formats = ["auto", "auto", "auto", "float32", "float32", "int8"];
    expect(dispatchesOf(formats.map((format, index) => new Block(3 * index, format)))).toEqual([1, 0, 0, 1, 0, 1]);
  }),
);

test("tensors that other work makes between the steps of a scan are left as they are", async () => {
  const others = [];
  const steps = scopedSteps(function* () {
    const [blocks, x] = [[0, 3, 6, 9].map((seed) => new Block(seed, "auto")), randn([3, 37, WIDTH], { seed: 0 })];
    const inputs = blocks.map(() => [randn([WIDTH], { seed: 50 })]);
    const expected = blocks.reduce((each, block, index) => block.call(each, ...inputs[index]), x).data();
    expect((yield* new Scan(blocks).steps(x, inputs)).data()).toEqual(expected);
  });
  await runPreemptibly(steps, async () => void others.push(ones([3, 37, WIDTH])));
  for (const other of others) {
    expect(new Set(other.data())).toEqual(new Set([1]));
    other.dispose();
  }
});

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

const layerOf = (tensors, forward) => Object.assign(new Module(), tensors, { forward });
const vector = (seed) => randn([512], { seed });
const affine = (scale, shift) => layerOf({ scale, shift }, (x) => x.mul(scale).add(shift));

test.each(
  Object.entries({
    "tensors that only the first layer ties": (seed, shared) => affine(shared, seed === 1 ? shared : vector(seed)),
    "tensors that lie at other offsets": (seed) => affine(randn([3, 512], { seed }).slice(seed), vector(seed)),
    "weights that Winograd's method derives"(seed) {
      const filters = prepacked(randn([512, 512, 3], { seed }).div(39));
      return layerOf({ filters }, (x) => {
        const halved = conv1d(x.transpose(1, 2), filters, { stride: 2 }).transpose(1, 2);
        return concat([halved, halved, halved.narrow(1, 0, 1)], 1);
      });
    },
    "an embedding that the host reads"(seed) {
      const table = new Embedding(48, 512, { weights: { take: () => prepacked(randn([48, 512], { seed })) } });
      const token = tensor([5], { dtype: "int32" });
      return layerOf({ table, token }, (x) => x.add(table.call(token)));
    },
  }),
)(
  "a scan is right with %s",
  scoped((_, build) => {
    const [x, shared] = [randn([1, 401, 512], { seed: 0 }), vector(7)];
    const layers = [1, 2].map((seed) => build(seed, shared));
    const expected = layers[1].call(layers[0].call(x)).data();
    // The first run compiles the kernels.
    for (const _ of [0, 1]) expect(runToEnd(new Scan(layers).steps(x, [[], []])).data()).toEqual(expected);
  }),
);

test(
  "a scan can be part of a graph, and gives every layer its gradients",
  scoped(() => {
    const [x, layers] = [vector(0), [1, 3].map((seed) => affine(vector(seed), vector(seed + 1)))];
    const run = () => runToEnd(new Scan(layers).steps(x, [[], []]));
    const expected = run().data();
    using graph = new KernelGraph();
    const result = graph.capture(run);
    result.fill_(0);
    graph.replay();
    expect(result.data()).toEqual(expected);

    layers[1].shift.requiresGrad = true;
    scope(() => run().sum().backward());
    expect(new Set(layers[1].shift.grad.data())).toEqual(new Set([1]));
  }),
);
