import { checkChoice, checkOptions } from "../../core/checks.js";
import { type FloatType, workingFloat } from "../../core/dtype.js";
import { type Op, sharedFloatType } from "../../ops/op.js";
import { tensor } from "../../tensor/create.js";
import { scope } from "../../tensor/scope.js";
import { isRecorded } from "../../tensor/tape.js";
import { apply, type Tensor } from "../../tensor/tensor.js";
import { CTC_OPTIONS, type CtcOptions, checkBatch, checkTargets } from "../batch.js";
import { ctcLossInto, positionsFor } from "./loss.cpu.js";
import { ctcLossOnGpu } from "./loss.gpu.js";

/** The options of `ctcLoss`. */
export interface CtcLossOptions extends CtcOptions {
  /** As in PyTorch, "mean" (the default) divides each item's loss by its number of labels, and then averages. */
  reduction?: "mean" | "sum" | "none";
  /** Whether an item whose target cannot fit its frames counts as 0, and not as `Infinity`. */
  zeroInfinity?: boolean;
}

/** Past this, as when a label's logits are masked by -1e9, the CPU's float32 cannot hold exponents exactly. */
const MAX_LOSS_IN_FLOAT32 = 2 ** 21;

/**
 * Takes the logits, each item's classes by position, and its frame and label counts. Gives each item's loss and, if
 * that will be wanted, its gradient.
 */
const ctcLossOp: Op<{ blank: number; withGradient: boolean }> = {
  name: "ctcLoss",
  infer([{ shape, dtype }], { withGradient }) {
    const losses = { shape: shape.slice(0, 1), dtype };
    return withGradient ? [losses, { shape, dtype }] : [losses];
  },
  cpu: (inputs, outputs, { blank }) => ctcLossInto(outputs, inputs, blank),
  gpu: (inputs, outputs, { blank }) => ctcLossOnGpu(outputs, inputs, blank),
  gradient: {
    // The second output, after the three inputs and the losses.
    saves: () => [4],
    backward: ({ upstream: [g], saved }) => [saved[4].mul(g.reshape([g.numel(), 1, 1]))],
  },
};

/**
 * The negative log probability of each target, summed over all its alignments to `[batch, frames, classes]`. The
 * logits may be raw or log-normalised. A target that cannot fit gives `Infinity` and no gradient, and frames past an
 * item's length are never read.
 *
 * @example
 * ctcLoss(zeros([1, 2, 2]), [[1]]); // 0.288
 */
export function ctcLoss(logits: Tensor, targets: readonly ArrayLike<number>[], options: CtcLossOptions = {}): Tensor {
  checkOptions("ctcLoss", options, [...CTC_OPTIONS, "reduction", "zeroInfinity"]);
  const { reduction = "mean", zeroInfinity = false } = options;
  const { blank, lengths } = checkBatch("ctcLoss", logits, options);
  checkChoice("ctcLoss: reduction", reduction, ["mean", "sum", "none"]);
  checkChoice("ctcLoss: zeroInfinity", zeroInfinity, [true, false]);
  checkTargets("ctcLoss", logits, targets, blank);
  const dtype = sharedFloatType("ctcLoss", [logits]);

  const { device } = logits;
  const positions = positionsFor(targets.reduce((max, { length }) => Math.max(max, length), 0));
  const classes = new Int32Array(targets.length * positions).fill(blank);
  for (const [item, labels] of targets.entries()) classes.set(labels, item * positions + 1);
  const sizes = Int32Array.from(targets.flatMap((labels, item) => [lengths[item], labels.length]));

  return scope(() => {
    const tables = [
      tensor(classes, { shape: [targets.length, positions], device }),
      tensor(sizes, { shape: [targets.length, 2], device }),
    ];
    const attrs = { blank, withGradient: isRecorded([logits]) };
    const lossesIn = (type: FloatType): Tensor => apply(ctcLossOp, [logits.cast(type), ...tables], attrs)[0];
    let raw = lossesIn(workingFloat(dtype));
    const isInexact = (loss: number): boolean => loss > MAX_LOSS_IN_FLOAT32 && loss < Infinity;
    if (device === "cpu" && raw.dtype === "float32" && raw.data().some(isInexact)) raw = lossesIn("float64");
    const losses = zeroInfinity ? raw.map((loss) => loss.eq(Infinity).select(0, loss)) : raw;
    if (reduction === "mean") return losses.div(tables[1].slice(null, 1).maximum(1)).mean().cast(dtype);
    return (reduction === "sum" ? losses.sum() : losses).cast(dtype);
  });
}
