import { arange, concat, eye, randn, stack, tensor, zeros } from "ossicle/tensor";
import { expect, test } from "vitest";
import { expectClose, failure, scoped } from "../support/check.ts";

const dtype = "float64";

test.each([1, 2, 3, 17, 131])(
  "random matrices of size %i times their inverses give the identity",
  scoped((size) => {
    const a = randn([3, size, size], { seed: size, dtype }).transpose(1, 2);
    expectClose(a.matmul(a.inverse()), eye(size).expand(a.shape), 1e-10);
    const b = randn([3, size], { seed: 0, dtype });
    expectClose(a.matmul(a.solve(b).unsqueeze(2)).squeeze(2), b, 1e-10);
  }),
);

test(
  "a singular matrix is an error that says which, even where rounding leaves no pivot at 0",
  scoped(() => {
    const rows = randn([19, 20], { seed: 1, dtype });
    for (const singular of [
      zeros([2, 2]),
      arange(1, 10).reshape([3, 3]),
      concat([rows, rows.sum(0, { keepDims: true })]),
    ]) {
      expect(() => singular.inverse()).toThrow(failure("SINGULAR_MATRIX", /inverse: the matrix/));
    }
    expect(() => stack([eye(2), zeros([2, 2])]).solve(zeros([2]))).toThrow(failure("SINGULAR_MATRIX", /matrix 1 of/));
    expect(() => zeros([2, 3]).inverse()).toThrow(failure("SHAPE_MISMATCH", /square/));
  }),
);

test(
  "a matrix that is only badly scaled or badly conditioned is solved",
  scoped(() => {
    expectClose(
      tensor(
        [
          [0, 1e-30],
          [1e30, 0],
        ],
        { dtype },
      ).inverse(),
      [0, 1e-30, 1e30, 0],
      0,
      1e-15,
    );
    const indices = arange(8, { dtype });
    const hilbert = indices.add(indices.unsqueeze(1)).add(1).reciprocal();
    expectClose(hilbert.inverse().slice(0, [0, 2]), [64, -2016], 0, 1e-6);
  }),
);

test("eye takes its options also when its columns are left undefined", () => {
  using identity = eye(2, undefined, { dtype: "int32" });
  expect(identity.data()).toEqual(Int32Array.of(1, 0, 0, 1));
});
