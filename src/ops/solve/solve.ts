import { broadcastShapes, formatShape, shapeError } from "../../core/shape.js";
import { type Op, sharedFloatType } from "../op.js";
import { solveInto } from "./solve.cpu.js";

/** `[...batch, n, n]` and `[...batch, n, k]`, with the batch axes broadcast. Without the second, the identity. */
export const solve: Op<{ name: "solve" | "inverse" }> = {
  name: "solve",

  infer(inputs, { name }) {
    const [a, b = a] = inputs.map((input) => input.shape);
    if (a.length < 2 || a.at(-1) !== a.at(-2)) {
      throw shapeError(name, `needs square matrices, but got shape ${formatShape(a)}`);
    }
    if (b.at(-2) !== a.at(-1)) {
      throw shapeError(name, `matrices of shape ${formatShape(a)} do not fit a right side of ${formatShape(b)}`);
    }
    const batch = broadcastShapes(name, a.slice(0, -2), b.slice(0, -2));
    return [{ shape: [...batch, ...b.slice(-2)], dtype: sharedFloatType(name, inputs) }];
  },

  cpu: ([a, b], [output], { name }) => solveInto(name, output, a, b),

  gradient: {
    saves: (needed) => (needed.length === 1 ? [1] : [0, 2]),
    backward({ upstream, saved, inputs, apply }) {
      const x = saved[inputs.length].transpose(-1, -2);
      const [gradB] =
        inputs.length === 1
          ? [x.matmul(upstream[0])]
          : apply(solve, [saved[0].transpose(-1, -2), ...upstream], { name: "solve" });
      return [gradB.matmul(x).neg(), gradB];
    },
  },
};
