/** The autograd graph. Its nodes are reference-counted, and are freed with their last output. */
import { isFloat } from "../core/dtype.js";
import { OssicleError } from "../core/errors.js";
import type { Spec } from "../core/storage.js";
import type { Apply, Gradient } from "../ops/op.js";
import { keep, synchronous } from "./scope.js";
import type { Tensor } from "./tensor.js";

/** The node output that a tensor came from, as PyTorch's `grad_fn` and `output_nr`. */
export interface Origin {
  readonly node: TapeNode;
  readonly output: number;
}

/** All that the tape needs of an input. */
export interface Operand extends Spec {
  readonly origin: Origin | undefined;
}

let recording = true;
let nodeCount = 0;

/**
 * Runs `body` without recording gradients.
 *
 * @example
 * const weight = ones([2], { requiresGrad: true });
 * noGrad(() => weight.mul(2)).requiresGrad; // false
 */
export function noGrad<Result>(body: () => Result): Result {
  return withRecording(false, () => synchronous("noGrad", body()));
}

export function withRecording<Result>(wanted: boolean, body: () => Result): Result {
  const before = recording;
  recording = wanted;
  try {
    return body();
  } finally {
    recording = before;
  }
}

export function isRecording(): boolean {
  return recording;
}

/** Whether an operation on `inputs` would go on the tape. */
export function isRecorded(inputs: readonly Tensor[]): boolean {
  return recording && inputs.some((input) => input.requiresGrad);
}

/** Puts an operation on the tape, if its inputs require gradients, and gives its outputs. */
export function record<Attrs>(
  op: Differentiable<Attrs>,
  attrs: Attrs,
  inputs: readonly Tensor[],
  outputs: Tensor[],
): Tensor[] {
  if (!isRecorded(inputs) || !outputs.some(({ dtype }) => isFloat(dtype))) return outputs;
  const candidates = [...inputs, ...outputs];
  const needed = inputs.map((input) => input.requiresGrad);
  const saved: Tensor[] = [];
  // Detached, so that a saved output does not keep its own node alive.
  for (const index of op.gradient?.saves?.(needed, attrs) ?? []) saved[index] ??= keep(candidates[index].detach());
  const node = new OpNode(op, attrs, inputs, saved);
  outputs.forEach((tensor, output) => {
    if (isFloat(tensor.dtype)) tensor.origin = { node, output };
  });
  return outputs;
}

export abstract class TapeNode {
  /** Greater than that of its sources, so it gives a topological order. */
  readonly serial = nodeCount++;
  private references = 0;

  constructor(readonly sources: readonly (Origin | undefined)[]) {
    for (const source of sources) source?.node.retain();
  }

  retain(): void {
    this.references++;
  }

  /** A loop, not a recursion, since a graph can be deeper than the stack. */
  release(): void {
    const pending: TapeNode[] = [this];
    for (let node = pending.pop(); node; node = pending.pop()) {
      if (--node.references > 0) continue;
      node.dropTensors();
      for (const source of node.sources) if (source) pending.push(source.node);
    }
  }

  abstract dropTensors(): void;
}

/** Accumulates a parameter's gradient. */
export class Leaf extends TapeNode {
  private held: Tensor | undefined;

  constructor() {
    super([]);
  }

  /** Disposing a gradient clears it. */
  get grad(): Tensor | undefined {
    return this.held?.isDisposed ? undefined : this.held;
  }

  /** Takes `grad` over, and frees the one before. */
  replace(grad: Tensor | undefined): void {
    if (grad !== this.grad) this.grad?.dispose();
    this.held = keep(grad);
  }

  dropTensors(): void {
    this.replace(undefined);
  }
}

export interface Differentiable<Attrs> {
  readonly name: string;
  readonly gradient?: Gradient<Attrs>;
}

/** One recorded operation. */
export class OpNode<Attrs = unknown> extends TapeNode {
  readonly inputs: readonly Spec[];
  private readonly needed: readonly boolean[];
  private saved: Tensor[] | undefined;
  private readonly versions: readonly number[];

  constructor(
    private readonly op: Differentiable<Attrs>,
    private readonly attrs: Attrs,
    inputs: readonly Operand[],
    saved: Tensor[] = [],
  ) {
    super(inputs.map((input) => input.origin));
    this.inputs = inputs.map(({ shape, dtype }) => ({ shape, dtype }));
    this.needed = this.sources.map((source) => source !== undefined);
    this.saved = saved;
    this.versions = saved.map(({ storage }) => storage.version);
  }

  backward(upstream: readonly Tensor[], apply: Apply): (Tensor | undefined)[] {
    const { op, attrs, inputs, needed, saved } = this;
    if (!op.gradient) {
      throw new OssicleError("NO_GRADIENT", `backward: ${op.name} has no gradient. Use detach() or noGrad() there.`);
    }
    if (!saved) {
      throw new OssicleError(
        "NO_GRADIENT",
        `backward: an earlier call freed the tensors that this graph saved. Pass { retainGraph: true } to that call.`,
      );
    }
    if (saved.some(({ storage }, index) => storage.version !== this.versions[index])) {
      throw new OssicleError(
        "NO_GRADIENT",
        "backward: a tensor that the gradient needs was changed in place after it was used. Change a clone() instead.",
      );
    }
    return op.gradient.backward({ upstream, saved, inputs, needed, attrs, apply });
  }

  dropTensors(): void {
    if (!this.saved?.length) return;
    for (const tensor of this.saved) tensor?.dispose();
    this.saved = undefined;
  }
}
