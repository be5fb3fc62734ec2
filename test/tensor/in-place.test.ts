import fc from "fast-check";
import { noGrad, ones, tensor } from "ossicle/tensor";
import { expect, test } from "vitest";
import { failure, scoped } from "../support/check.ts";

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
    expect(() => weight.mul_(2)).toThrow(failure("NO_GRADIENT", /noGrad/));
    const [product, total] = [weight.mul(x).sum(), weight.add(x).sum()];
    noGrad(() => x.slice(0).fill_(5));
    expect(() => product.backward()).toThrow(failure("NO_GRADIENT", /changed in place/));
    total.backward();
    expect(weight.grad.toArray()).toEqual([1, 1]);
  }),
);
