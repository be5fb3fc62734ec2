import { checkOptions } from "../../core/checks.js";
import { isFloat } from "../../core/dtype.js";
import { OssicleError } from "../../core/errors.js";
import { formatShape, sameShape, shapeError } from "../../core/shape.js";
import { backpropagate } from "../backward.js";
import { checkTensors, Handle } from "../handle.js";
import { scope } from "../scope.js";
import { Leaf, noGrad, OpNode } from "../tape.js";
import type { Tensor } from "../tensor.js";

/** The autograd methods. */
export abstract class GradientMethods extends Handle {
  /**
   * Whether operations on this tensor are recorded. Setting it on a float tensor that no recorded operation made turns
   * that into a parameter.
   *
   * @example
   * const x = ones([2]);
   * x.requiresGrad = true;
   * x.mul(2).requiresGrad; // true
   */
  get requiresGrad(): boolean {
    return this.origin !== undefined;
  }

  /** Makes this a parameter, or freezes it. */
  set requiresGrad(wanted: boolean) {
    if (wanted === this.requiresGrad) return;
    if (this.origin?.node instanceof OpNode) {
      throw new OssicleError("NO_GRADIENT", "requiresGrad cannot be turned off on a computed tensor. Use detach().");
    }
    if (!isFloat(this.dtype)) {
      throw new OssicleError("DTYPE_MISMATCH", `Only float tensors have gradients, but this is ${this.dtype}.`);
    }
    if (wanted && this.references.aliases) this.references.aliases.holdsParameter = true;
    this.references.setAliases(undefined);
    this.origin = wanted ? { node: new Leaf(), output: 0 } : undefined;
  }

  /**
   * What `backward` calls have added up for a parameter. It belongs to the parameter; set it to `undefined` to start
   * again.
   *
   * @example
   * const x = tensor([1, 2], { requiresGrad: true });
   * x.mul(x).sum().backward();
   * x.grad; // [2, 4]
   */
  get grad(): Tensor | undefined {
    return this.origin?.node instanceof Leaf ? this.origin.node.grad : undefined;
  }

  /** Takes a copy. */
  set grad(grad: Tensor | undefined) {
    const node = this.origin?.node;
    if (grad && !(node instanceof Leaf && sameShape(grad.shape, this.shape) && grad.dtype === this.dtype)) {
      throw new OssicleError("NO_GRADIENT", "grad can be set only on a parameter, to its own shape and dtype.");
    }
    if (node instanceof Leaf && grad !== node.grad) node.replace(grad ? noGrad(() => grad.clone()) : undefined);
  }

  /**
   * Adds this tensor's gradient to the `grad` of each parameter that it came from. `upstream` weights the elements, and
   * may be left out if there is only one. Saved tensors are freed on the way, unless `retainGraph` is set.
   *
   * @example
   * const x = tensor([1, 2], { requiresGrad: true });
   * x.mul(3).backward(tensor([1, 10]));
   * x.grad; // [3, 30]
   */
  backward(this: Tensor, upstream?: Tensor, options: { retainGraph?: boolean } = {}): void {
    const { origin, shape, dtype } = this;
    if (upstream !== undefined) checkTensors("backward", [upstream]);
    checkOptions("backward", options, ["retainGraph"]);
    if (!origin) throw new OssicleError("NO_GRADIENT", "backward: no input of this tensor has requiresGrad set.");
    if (upstream ? !sameShape(upstream.shape, shape) : this.numel() !== 1) {
      throw shapeError("backward", `a tensor of shape ${formatShape(shape)} needs an upstream gradient of that shape`);
    }
    scope(() => {
      const seed = upstream?.detach() ?? this.detach().map(() => 1);
      backpropagate(origin, seed.cast(dtype), this.apply, options.retainGraph ?? false);
    });
  }
}
