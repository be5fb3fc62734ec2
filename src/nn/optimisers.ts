import { workingFloat } from "../core/dtype.js";
import { checkOptions, invalidArgument } from "../core/errors.js";
import { fuse } from "../tensor/combine.js";
import { zeros } from "../tensor/create.js";
import { keep, scope } from "../tensor/scope.js";
import { noGrad } from "../tensor/tape.js";
import { checkTensors, type Tensor } from "../tensor/tensor.js";

/** What an optimiser remembers of one parameter. */
interface History {
  steps: number;
  readonly averages: readonly Tensor[];
}

/** Changes parameters in place by their gradients. One that has no gradient is left alone. */
export abstract class Optimiser implements Disposable {
  private readonly parameters: readonly Tensor[];
  private readonly histories = new Map<Tensor, History>();

  protected constructor(
    parameters: Iterable<Tensor>,
    /** It may be changed between steps. */
    public learningRate: number,
    private readonly averageCount: number,
  ) {
    this.parameters = [...new Set(parameters)];
    checkTensors(this.constructor.name, this.parameters);
    checkRate("learningRate", learningRate);
  }

  step(): void {
    for (const parameter of this.parameters) {
      const { grad } = parameter;
      if (grad) noGrad(() => scope(() => this.update(parameter, grad, this.advance(parameter))));
    }
  }

  /** Frees the gradients, so that the next `backward` starts from nothing. */
  zeroGrad(): void {
    for (const parameter of this.parameters) parameter.grad = undefined;
  }

  /** Frees the running averages. The parameters stay. */
  dispose(): void {
    for (const { averages } of this.histories.values()) for (const average of averages) average.dispose();
    this.histories.clear();
  }

  [Symbol.dispose](): void {
    this.dispose();
  }

  protected abstract update(parameter: Tensor, grad: Tensor, history: History): void;

  private advance(parameter: Tensor): History {
    // A squared gradient would vanish in a 16-bit float.
    const dtype = workingFloat(parameter.dtype);
    const history = this.histories.get(parameter) ?? {
      steps: 0,
      averages: keep(Array.from({ length: this.averageCount }, () => zeros(parameter.shape, { dtype }))),
    };
    this.histories.set(parameter, history);
    history.steps++;
    return history;
  }
}

export interface SGDOptions {
  /** The default is 0.001. */
  learningRate?: number;
  momentum?: number;
  weightDecay?: number;
}

const addScaled = fuse((a, b, scale) => a.add(b.mul(scale)));

/**
 * Stochastic gradient descent, as in PyTorch.
 *
 * @example
 * const optimiser = new SGD(model.parameters(), { learningRate: 0.1, momentum: 0.9 });
 */
export class SGD extends Optimiser {
  private readonly momentum: number;
  private readonly weightDecay: number;

  constructor(parameters: Iterable<Tensor>, options: SGDOptions = {}) {
    checkOptions("SGD", options, ["learningRate", "momentum", "weightDecay"]);
    const { learningRate = 1e-3, momentum = 0, weightDecay = 0 } = options;
    super(parameters, learningRate, momentum > 0 ? 1 : 0);
    this.momentum = checkRate("momentum", momentum);
    this.weightDecay = checkRate("weightDecay", weightDecay);
  }

  protected update(parameter: Tensor, grad: Tensor, { averages: [velocity] }: History): void {
    const slope = this.weightDecay > 0 ? addScaled(grad, parameter, this.weightDecay) : grad;
    velocity?.map_((old, g) => old.mul(this.momentum).add(g), slope);
    parameter.map_((value, direction) => value.sub(direction.mul(this.learningRate)), velocity ?? slope);
  }
}

export interface AdamWOptions {
  /** The default is 0.001. */
  learningRate?: number;
  /** The default is `[0.9, 0.999]`. */
  betas?: readonly [number, number];
  /** The default is 1e-8. */
  eps?: number;
  /** The default is 0.01. */
  weightDecay?: number;
}

/**
 * Adam with decoupled weight decay, as in PyTorch.
 *
 * @example
 * const optimiser = new AdamW(model.parameters(), { learningRate: 3e-4 });
 */
export class AdamW extends Optimiser {
  private readonly betas: readonly number[];
  private readonly eps: number;
  private readonly weightDecay: number;

  constructor(parameters: Iterable<Tensor>, options: AdamWOptions = {}) {
    checkOptions("AdamW", options, ["learningRate", "betas", "eps", "weightDecay"]);
    const { learningRate = 1e-3, betas = [0.9, 0.999], eps = 1e-8, weightDecay = 0.01 } = options;
    super(parameters, learningRate, 2);
    this.betas = [betas[0], betas[1]].map((beta) => checkRate("Each beta", beta, 1));
    this.eps = checkRate("eps", eps);
    this.weightDecay = checkRate("weightDecay", weightDecay);
  }

  protected update(parameter: Tensor, grad: Tensor, { steps, averages: [mean, meanSquare] }: History): void {
    const { learningRate, betas, eps, weightDecay } = this;
    // The averages start at 0, so early on they hold only this share of their true size.
    const shares = betas.map((beta) => 1 - beta ** steps);
    mean.map_((old, g) => old.mul(betas[0]).add(g.mul(1 - betas[0])), grad);
    meanSquare.map_((old, g) => old.mul(betas[1]).add(g.mul(g).mul(1 - betas[1])), grad);
    parameter.map_(
      (value, first, second) => {
        const direction = first.div(second.div(shares[1]).sqrt().add(eps));
        return value.mul(1 - learningRate * weightDecay).sub(direction.mul(learningRate / shares[0]));
      },
      mean,
      meanSquare,
    );
  }
}

/**
 * Scales the parameters' gradients down, if needed, so that together their norm is at most `maxNorm`. Gives the norm
 * from before.
 *
 * @example
 * clipGradNorm(model.parameters(), 1);
 */
export function clipGradNorm(parameters: Iterable<Tensor>, maxNorm: number): number {
  if (!(maxNorm >= 0)) throw invalidArgument("clipGradNorm: the largest norm", "at least 0", maxNorm);
  const grads = [...new Set(parameters)].flatMap(({ grad }) => grad ?? []);
  const sumOfSquares = (x: Tensor): number =>
    scope(() =>
      x
        .cast(workingFloat(x.dtype))
        .map((value) => value.mul(value))
        .sum()
        .item(),
    );
  const norm = Math.sqrt(grads.reduce((total, grad) => total + sumOfSquares(grad), 0));
  const scale = maxNorm / (norm + 1e-6);
  if (scale < 1) for (const grad of grads) grad.mul_(scale);
  return norm;
}

function checkRate(name: string, value: number, limit = Infinity): number {
  if (typeof value === "number" && value >= 0 && value < limit) return value;
  throw invalidArgument(name, limit === Infinity ? "a finite number, at least 0" : `from 0 up to ${limit}`, value);
}
