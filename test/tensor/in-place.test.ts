import fc from "fast-check";
import { arange, full, noGrad, ones, pad, tensor, zeros } from "ossicle/tensor";
import { expect, test } from "vitest";
import { expectClose, failure, scoped } from "../support/check.ts";
import {
  chainsOf,
  count,
  elementsOf,
  expand,
  follow,
  fromElements,
  permute,
  positionsIn,
  slice,
} from "../support/naive.ts";

test(
  "a tensor plus its own transpose, in place",
  scoped(() => {
    const x = tensor([
      [1, 2],
      [3, 4],
    ]);
    expect(x.add_(x.transpose(0, 1)).toArray()).toEqual([
      [2, 5],
      [5, 8],
    ]);
  }),
);

test("between any two views of one storage, the result is as if the operand had been read first", () => {
  const SIZE = 120;
  const views = fc.record({ start: fc.integer({ min: 40, max: 60 }), step: fc.constantFrom(1, 2, -1, -2) });
  const methods = fc.constantFrom(
    ["add_", (a, b) => a + b],
    ["sub_", (a, b) => a - b],
    ["mul_", (a, b) => a * b],
    ["copy_", (_, b) => b],
  );
  const check = (to, from, count, [method, combine], dtype) => {
    const values = Array.from({ length: SIZE }, (_, index) => index + 1);
    const x = tensor(values, { dtype });
    const [target, operand] = [to, from].map(({ start, step }) => x.slice([start, start + count * step, step]));
    target[method](operand);
    const expected = [...values];
    for (let i = 0; i < count; i++) {
      expected[to.start + i * to.step] = combine(values[to.start + i * to.step], values[from.start + i * from.step]);
    }
    expect(x.toArray()).toEqual(expected);
  };
  fc.assert(
    fc.property(views, views, fc.nat(20), methods, fc.constantFrom("float32", "float64", "int32"), scoped(check)),
  );
});

test(
  "fill_ and copy_ convert, and map_ takes further operands",
  scoped(() => {
    const x = ones([2, 2], { dtype: "int32" });
    x.slice(0).fill_(7.9);
    x.slice(1).copy_(tensor([-2.5, 3]));
    expect(x.map_((value, first) => value.sub(first), x.slice(0)).toArray()).toEqual([
      [0, 0],
      [-9, -4],
    ]);
  }),
);

test(
  "what cannot be written is refused, and nothing changes",
  scoped(() => {
    const x = tensor([1, 2], { dtype: "int32" });
    expect(() => x.sub_(ones([3]))).toThrow(failure("SHAPE_MISMATCH"));
    expect(() => x.add_(ones([3, 2], { dtype: "int32" }))).toThrow(failure("SHAPE_MISMATCH"));
    expect(() => x.div_(2)).toThrow(failure("DTYPE_MISMATCH"));
    expect(() => x.expand([2, 2]).add_(1)).toThrow(failure("INVALID_ARGUMENT", /twice/));
    expect(() => ones([5]).unfold(0, 3, 2).add_(1)).toThrow(failure("INVALID_ARGUMENT", /twice/));
    expect(x.toArray()).toEqual([1, 2]);
  }),
);

test(
  "a change in place never gives a wrong gradient",
  scoped(() => {
    const [weight, x] = [ones([2], { requiresGrad: true }), ones([2])];
    for (const part of [weight, weight.slice(0)]) expect(() => part.mul_(2)).toThrow(failure("NO_GRADIENT", /noGrad/));
    const hidden = weight.mul(2);
    const square = hidden.mul(hidden).sum();
    hidden.add_(1);
    expect(() => square.backward()).toThrow(failure("NO_GRADIENT", /changed in place/));
    const [product, total] = [weight.mul(x).sum(), weight.add(x).sum()];
    noGrad(() => x.slice(0).fill_(5));
    expect(() => product.backward()).toThrow(failure("NO_GRADIENT", /changed in place/));
    total.backward();
    expect(weight.grad.toArray()).toEqual([1, 1]);
  }),
);

/** Each gives the new value, and its slopes by the old value and by the operand. */
const UPDATES = {
  add_: (a, b) => [a + b, 1, 1],
  sub_: (a, b) => [a - b, 1, -1],
  mul_: (a, b) => [a * b, b, a],
  copy_: (_, b) => [b, 0, 1],
  neg_: (a) => [-a, -1, 0],
  sin_: (a) => [Math.sin(a), Math.cos(a), 0],
  cos_: (a) => [Math.cos(a), -Math.sin(a), 0],
};

test("random chains of views, broadcasts and changes in place give a naive reference's values and gradients", () => {
  const shapes = fc.array(fc.integer({ min: 1, max: 5 }), { minLength: 1, maxLength: 3 });
  const changes = fc.record({
    method: fc.constantFrom(...Object.keys(UPDATES)),
    chain: chainsOf([permute, slice], 3),
    operandAxis: fc.nat(),
    broadcasts: fc.boolean(),
  });
  const check = (shape, steps, watchedChain, requiresGrad) => {
    // Every naive element carries its slopes by all the starting values.
    const values = Array.from({ length: count(shape) }, (_, index) => Math.sin(index + 1));
    const cells = values.map((value, index) => ({ value, slopes: values.map((_, other) => Number(other === index)) }));
    const start = tensor(values, { shape, dtype: "float64", requiresGrad });
    const whole = [start.clone(), fromElements(shape, cells)];
    const [watched, watchedTwin] = follow(watchedChain, ...whole);

    for (const { method, chain, operandAxis, broadcasts } of steps) {
      const [target, twin] = follow(chain, ...whole);
      const axis = operandAxis % target.ndim;
      const last = target.size(axis) - 1;
      target[method](broadcasts ? target.narrow(axis, last, 1) : target.flip(axis));
      const updated = positionsIn(twin.shape).map((p) => {
        const [a, b] = [twin.at(p), twin.at(p.with(axis, broadcasts ? last : last - p[axis]))];
        const [value, byA, byB] = UPDATES[method](a.value, b.value);
        return { value, slopes: a.slopes.map((slope, index) => byA * slope + byB * b.slopes[index]) };
      });
      for (const [index, cell] of elementsOf(twin).entries()) Object.assign(cell, updated[index]);
    }

    const seen = elementsOf(watchedTwin);
    expectClose(
      watched,
      seen.map(({ value }) => value),
      1e-12,
    );
    if (!requiresGrad) return;
    watched.backward(arange(1, seen.length + 1).reshape(watched.shape));
    const slopeBy = (_, index) => seen.reduce((total, { slopes }, place) => total + (place + 1) * slopes[index], 0);
    expectClose(start.grad, values.map(slopeBy), 1e-9);
  };
  const watchedChains = chainsOf([permute, slice, expand], 3);
  const property = fc.property(shapes, fc.array(changes, { maxLength: 4 }), watchedChains, fc.boolean(), scoped(check));
  fc.assert(property, { numRuns: 200 });
});

test(
  "a tensor that is filled piece by piece takes on the pieces' gradients",
  scoped(() => {
    const [weight, result] = [tensor([1, 2], { requiresGrad: true }), zeros([3, 2])];
    for (const step of [0, 2]) result.slice(step).copy_(weight.mul(step + 1));
    result.sum().backward();
    expect(weight.grad.toArray()).toEqual([4, 4]);
  }),
);

test(
  "resize_, transpose_ and apply_ change this handle, through any view",
  scoped(() => {
    const x = arange(6).reshape([2, 3]);
    const view = x.detach().transpose_(0, 1);
    const order = [];
    view.apply_((value) => 10 * order.push(value));
    expect([order, x.flatten().toArray()]).toEqual([
      [0, 3, 1, 4, 2, 5],
      [10, 30, 50, 20, 40, 60],
    ]);
    expect(view.resize_([8]).toArray()).toEqual([10, 20, 30, 40, 50, 60, 0, 0]);
    expect(x.resize_([1, 2]).toArray()).toEqual([[10, 30]]);
    expect(() => x.apply_((value) => (value > 10 ? undefined : 0))).toThrow(failure("INVALID_ARGUMENT"));
    expect(x.toArray()).toEqual([[10, 30]]);
  }),
);

test(
  "noGrad never cuts a tensor from the tape by the way",
  scoped(() => {
    const x = ones([2, 2], { requiresGrad: true });
    const y = x.mul(2);
    const row = noGrad(() => y.transpose_(0, 1).slice(0));
    expect(() => row.mul_(5)).toThrow(failure("NO_GRADIENT", /made inside noGrad/));
    y.add(x).sum().backward();
    expect([...x.grad.data()]).toEqual([3, 3, 3, 3]);

    const late = ones([2]);
    const early = late.slice([0]);
    late.requiresGrad = true;
    expect(() => early.add_(x.slice(0))).toThrow(failure("NO_GRADIENT", /parameter/));
  }),
);

test.each([
  ["fill_", (y) => y.fill_(3)],
  ["copy_", (y) => y.copy_(tensor([3, 4]))],
  ["round", (y) => y.round()],
  ["sign", (y) => y.sign()],
  ["floor in a function", (y) => y.map((value) => value.floor().add(1))],
])(
  "what %s makes has a gradient of zeros, as in PyTorch",
  scoped((_, change) => {
    const x = tensor([1.2, -2.7], { requiresGrad: true });
    change(x.mul(2)).sum().backward();
    expect(x.grad.toArray()).toEqual([0, 0]);
  }),
);

test.each([
  () => tensor([3e9], { dtype: "int32" }),
  () => tensor([1, Number.NaN], { dtype: "int32" }),
  () => tensor(Int32Array.of(256), { dtype: "uint8" }),
  () => tensor([-1], { dtype: "uint8" }),
  () => full([1], 2 ** 31, { dtype: "int32" }),
  () => arange(257, { dtype: "uint8" }),
  () => zeros([1], { dtype: "uint8" }).fill_(300),
  () => zeros([1], { dtype: "uint8" }).apply_(() => 300),
  () => zeros([1], { dtype: "uint8" }).maskedFill(tensor([true]), -1),
  () => pad(zeros([1], { dtype: "uint8" }), [1, 0], { value: -1 }),
])(
  "a number that the dtype cannot hold is refused: %s",
  scoped((make) => {
    expect(make).toThrow(failure("DTYPE_MISMATCH", /does not fit/));
  }),
);
