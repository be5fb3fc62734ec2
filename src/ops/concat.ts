import { promote } from "../core/dtype.js";
import { narrow } from "../core/layout.js";
import { formatShape, sameShape, shapeError } from "../core/shape.js";
import { withLayout } from "../core/view.js";
import { copyInto } from "./map/write.js";
import { type Op, onBothDevices } from "./op.js";

export const concat: Op<{ axis: number }> = {
  name: "concat",

  infer(inputs, { axis }) {
    const [{ shape }] = inputs;
    const mismatch = inputs.find(
      (input) =>
        !sameShape(input.shape.toSpliced(axis, 1, 0), shape.with(axis, 0)) || input.shape.length !== shape.length,
    );
    if (mismatch) {
      const shapes = `${formatShape(shape)} and ${formatShape(mismatch.shape)}`;
      throw shapeError("concat", `shapes may differ only in axis ${axis}, but got ${shapes}`);
    }
    const length = inputs.reduce((total, input) => total + input.shape[axis], 0);
    return [{ shape: shape.with(axis, length), dtype: inputs.map((input) => input.dtype).reduce(promote) }];
  },

  ...onBothDevices((inputs, [output], { axis }) => {
    let start = 0;
    for (const input of inputs) {
      const length = input.layout.shape[axis];
      copyInto(withLayout(output, narrow(output.layout, axis, start, length)), input);
      start += length;
    }
  }),

  gradient: {
    backward({ upstream: [g], inputs, attrs: { axis } }) {
      let end = 0;
      return inputs.map(({ shape }) => {
        end += shape[axis];
        return g.narrow(axis, end - shape[axis], shape[axis]);
      });
    },
  },
};
