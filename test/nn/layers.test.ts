import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import {
  attention,
  BatchNorm,
  conv1d,
  conv2d,
  Dropout,
  GRU,
  glu,
  KeyValueCache,
  Linear,
  LSTM,
  loadSafetensors,
  MultiheadAttention,
  maxPool2d,
  Sequential,
  saveSafetensors,
} from "ossicle/nn";
import { arange, concat, Generator, ones, randn, scope, tensor, zeros } from "ossicle/tensor";
import { expect, test } from "vitest";
import { expectClose, failure, scoped } from "../support/check.ts";
import { fixture, readTensors, temporaryFolder } from "../support/files.ts";

const dispose = (state) => Object.values(state).forEach((x) => void x.dispose());

test(
  "dropout drops its share, keeps the mean, passes gradients where it passes values, and rests after eval",
  scoped(() => {
    const model = new Sequential(new Dropout(0.25, { generator: new Generator(1) }));
    const x = ones([100_003], { requiresGrad: true });
    const y = model.call(x);
    y.sum().backward();
    expectClose([y.eq(0).mean().item(), y.mean().item()], [0.25, 1], 0.01);
    expect([x.grad.equal(y), model.call(x).equal(y), model.eval().call(x).equal(x)]).toEqual([true, false, true]);
    expect(new Dropout(1).call(x).sum().item()).toBe(0);
  }),
);

test(
  "loadStateDict names what does not fit, and then changes nothing",
  scoped(() => {
    using layer = new Linear(2, 1);
    const [weight, before] = [ones([1, 2]), layer.weight.toArray()];
    expect(() => layer.loadStateDict({ weight, other: weight })).toThrow(
      failure("INVALID_ARGUMENT", /missing \(bias\).*\(other\)/),
    );
    expect(() => layer.loadStateDict({ weight, bias: ones([2]) })).toThrow(failure("SHAPE_MISMATCH", /bias is \[2\]/));
    expect(layer.weight.toArray()).toEqual(before);
    expect(layer.loadStateDict({ weight }, { strict: false })).toEqual({ missing: ["bias"], unexpected: [] });
    expect([layer.weight.toArray(), layer.weight.requiresGrad]).toEqual([[[1, 1]], true]);
  }),
);

test(
  "decoding through a cache equals causal attention over the whole, also after reordering",
  scoped(() => {
    const [query, key, value] = [0, 1, 2].map((seed) => randn([3, 2, 7, 5], { seed }));
    using cache = new KeyValueCache({ batch: 3, heads: 2, capacity: 7, width: 5 });
    const parents = tensor([2, 0, 0], { dtype: "int32" });
    const reordered = [query, key, value].map((x) => x.indexSelect(0, parents));
    function decode(inputs, range) {
      const [q, k, v] = inputs.map((x) => x.slice(null, null, range));
      const held = cache.append(k, v);
      return attention(q, held.key, held.value, { causal: true });
    }
    const first = decode([query, key, value], [0, 3]).indexSelect(0, parents);
    cache.reorder(parents);
    const steps = [first, decode(reordered, [3, 4]), decode(reordered, [4, 7])];
    expectClose(concat(steps, 2), attention(...reordered, { causal: true }), 1e-6);
    expect(() => decode(reordered, [0, 1])).toThrow(failure("INVALID_ARGUMENT", /capacity of 7/));
  }),
);

test(
  "a cache keeps its length when an append fails",
  scoped(() => {
    using cache = new KeyValueCache({ batch: 1, heads: 1, capacity: 4, width: 2 });
    const [key, value] = [0, 1].map((seed) => randn([1, 1, 1, 2], { seed }));
    value[Symbol.dispose]();
    expect(() => cache.append(key, value)).toThrow(/used after it was freed/);
    expect(cache.length).toBe(0);
  }),
);

test(
  "a query that may see no key gives zeros and no gradient",
  scoped(() => {
    const x = ones([2, 3], { requiresGrad: true });
    const result = attention(x, x, x, { mask: tensor([[false], [true]]) });
    result.sum().backward();
    expectClose(result, [0, 0, 0, 1, 1, 1], 0);
    expectClose(x.grad, new Array(6).fill(0.5), 1e-6);
  }),
);

test(
  "a kernel larger than its input is a shape error",
  scoped(() => {
    const tooLarge = failure("SHAPE_MISMATCH", /3 x 3 is longer than the padded input of 2 x 4/);
    expect(() => conv2d(zeros([1, 1, 2, 4]), zeros([1, 1, 3, 3]))).toThrow(tooLarge);
    expect(() => maxPool2d(zeros([2, 4]), 3)).toThrow(tooLarge);
  }),
);

test("tensors that Python saved load in their own dtypes, and are saved to the same bytes", async () => {
  const [python, path] = [readTensors(fixture("ranges.safetensors")), join(temporaryFolder(), "copy.safetensors")];
  const state = await loadSafetensors(fixture("ranges.safetensors"));
  expect([state.input.dtype, state.erf.dtype, state.bfloat16.dtype]).toEqual(["float32", "float64", "bfloat16"]);
  await saveSafetensors(state, path);
  for (const name of Object.keys(state)) expect(readTensors(path).values(name)).toEqual(python.values(name));
  dispose(state);

  const withInt64 = await loadSafetensors(readFileSync(fixture("optimisers.safetensors")));
  expect([withInt64.int64.dtype, withInt64.int64.toArray()]).toEqual(["int32", [[-(2 ** 31), 7]]]);
  dispose(withInt64);
});

test("views, empty tensors and odd names survive saving, even if their scope ends meanwhile", async () => {
  const path = join(temporaryFolder(), "odd.safetensors");
  let saving;
  scope(() => {
    const view = arange(4, { dtype: "uint8" }).reshape([2, 2]).transpose(0, 1);
    saving = saveSafetensors({ 'é "x"': view, empty: zeros([0, 2]), flag: tensor(true) }, path);
  });
  await saving;
  const state = await loadSafetensors(path);
  expect([state['é "x"'].toArray(), state.empty.shape, state.flag.dtype]).toEqual([
    [
      [0, 2],
      [1, 3],
    ],
    [0, 2],
    "bool",
  ]);
  dispose(state);
});

test("a tensor that changes while it is saved, or a file that is cut, is an error, and leaves nothing behind", async () => {
  const folder = temporaryFolder();
  using x = ones([4]);
  const saving = saveSafetensors({ x }, join(folder, "x.safetensors"));
  x.fill_(2);
  await expect(saving).rejects.toEqual(failure("INVALID_ARGUMENT", /changed/));
  expect(readdirSync(folder)).toEqual([]);
  const cut = readFileSync(fixture("ranges.safetensors")).subarray(0, -1);
  await expect(loadSafetensors(cut)).rejects.toEqual(failure("BAD_CHECKPOINT", /cut short/));
  await expect(loadSafetensors(join(folder, "none"))).rejects.toEqual(failure("FILE_NOT_FOUND"));
});

test(
  "Sequential frees no tensor that a stage only passed on",
  scoped(() => {
    const table = ones([2]);
    const model = new Sequential(
      () => table,
      (x) => x.mul(2),
    );
    expect([model.call(table).toArray(), table.isDisposed]).toEqual([[2, 2], false]);
  }),
);

test(
  "dropping everything, or masking every key by a large number, gives the right gradient",
  scoped(() => {
    const [x, value] = [ones([2], { requiresGrad: true }), ones([4, 1], { requiresGrad: true })];
    new Dropout(1).call(x).sum().backward();
    attention(zeros([1, 2]), zeros([4, 2]), value, { mask: tensor(-1e9) }).backward();
    expectClose([...x.grad.data(), ...value.grad.data()], [0, 0, 0.25, 0.25, 0.25, 0.25], 1e-7);
  }),
);

test(
  "conv1d's residual broadcasts to the result, and one that cannot is named in the caller's shapes",
  scoped(() => {
    const [x, weight] = [ones([1, 1, 3]), ones([2, 1, 1])];
    expect(conv1d(x, weight, { residual: tensor([1, 2, 3]) }).toArray()).toEqual([
      [
        [2, 3, 4],
        [2, 3, 4],
      ],
    ]);
    expect(() => conv1d(x, weight, { residual: ones([1, 5, 3]) })).toThrow(
      failure("SHAPE_MISMATCH", /\[1, 2, 3\] and \[1, 5, 3\]/),
    );
  }),
);

test("recurrent and attention layers have PyTorch's names and shapes, so its state dicts load", () => {
  const shapesOf = (layer) => {
    using owned = layer;
    return Object.fromEntries(Object.entries(owned.stateDict()).map(([name, { shape }]) => [name, shape.join("x")]));
  };
  expect(shapesOf(new GRU(3, 5, { numLayers: 2, bidirectional: true, bias: false }))).toEqual({
    weight_ih_l0: "15x3",
    weight_hh_l0: "15x5",
    weight_ih_l0_reverse: "15x3",
    weight_hh_l0_reverse: "15x5",
    weight_ih_l1: "15x10",
    weight_hh_l1: "15x5",
    weight_ih_l1_reverse: "15x10",
    weight_hh_l1_reverse: "15x5",
  });
  expect(Object.keys(shapesOf(new LSTM(3, 5)))).toEqual(["weight_ih_l0", "weight_hh_l0", "bias_ih_l0", "bias_hh_l0"]);
  expect(shapesOf(new MultiheadAttention(6, 2))).toEqual({
    in_proj_weight: "18x6",
    in_proj_bias: "18",
    "out_proj.weight": "6x6",
    "out_proj.bias": "6",
  });
  expect(Object.keys(shapesOf(new BatchNorm(2)))).toEqual([
    "weight",
    "bias",
    "running_mean",
    "running_var",
    "num_batches_tracked",
  ]);
});

test.each([
  [() => new LSTM(3, 5), () => [zeros([2, 1, 4])], /LSTM: expected \[steps, batch, 3\].*got \[2, 1, 4\]/],
  [() => new LSTM(3, 5), () => [zeros([0, 1, 3])], /at least one step/],
  [() => new GRU(3, 5), () => [zeros([2, 4, 3]), zeros([1, 2, 5])], /GRU: expected a state of \[1, 4, 5\]/],
  [() => new BatchNorm(3), () => [zeros([1, 3])], /two values of each channel.*eval/],
  [() => new BatchNorm(3), () => [zeros([2, 4])], /expected \[batch, 3, ...\]/],
  [() => new MultiheadAttention(6, 2), () => [zeros([2, 1, 5])], /expected \[length, batch, 6\]/],
  [() => new Sequential(glu), () => [zeros([2, 3])], /glu: axis -1 of \[2, 3\] has an odd length/],
])("a wrong shape is refused by name (%#)", (create, inputs, message) => {
  using layer = create();
  expect(() => scope(() => layer.call(...inputs()))).toThrow(failure("SHAPE_MISMATCH", message));
});
