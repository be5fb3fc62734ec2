import type { Apply } from "../ops/op.js";
import { checkedTotals } from "../ops/overflow.js";
import { scope } from "./scope.js";
import type { Tensor } from "./tensor.js";

/** The most elementwise products that the GPU holds at once, unless one step of k has more. */
const PRODUCTS_PER_BLOCK = 2 ** 22;
const RANGE = 2 ** 32;

/** Integer matmul, as int32. A float product detects overflow. The caller's scope frees the intermediates. */
export function integerProduct(a: Tensor, b: Tensor, apply: Apply): Tensor {
  const float = a.device === "cpu" ? "float64" : "float32";
  const estimate = a.cast(float).matmul(b.cast(float));
  const totals = a.device === "cpu" ? wrapped(estimate) : productOnGpu(a, b);
  return apply(checkedTotals, [totals, estimate], { name: "matmul" })[0];
}

const wrapped = (exact: Tensor): Tensor =>
  exact.map((sum) => sum.sub(sum.div(RANGE).add(0.5).floor().mul(RANGE))).cast("int32");

function productOnGpu(a: Tensor, b: Tensor): Tensor {
  const over = (...depths: [number, number]): Tensor => {
    const [left, right] = [a, b.transpose(-1, -2)].map((x) => x.slice(...x.shape.slice(1).map(() => null), depths));
    return left.cast("int32").unsqueeze(-2).mul(right.unsqueeze(-3)).sum(-1);
  };
  const total = over(0, 0);
  const step = Math.ceil(PRODUCTS_PER_BLOCK / Math.max(total.numel(), 1));
  for (let start = 0; start < a.size(-1); start += step) scope(() => void total.add_(over(start, start + step)));
  return total;
}
