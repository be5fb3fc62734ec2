import { checkInteger } from "../../core/checks.js";
import { invalidArgument } from "../../core/errors.js";
import { formatShape, sameShape, shapeError } from "../../core/shape.js";
import { concat, stack } from "../../tensor/combine.js";
import { zeros } from "../../tensor/create.js";
import { checkTensors } from "../../tensor/handle.js";
import { apply, type Tensor } from "../../tensor/tensor.js";
import { Dropout } from "../dropout.js";
import { linear } from "../linear.js";
import { Module } from "../module.js";
import { type LayerOptions, weightsFor } from "../weights.js";
import { type Cell, GRU_CELL, LSTM_CELL } from "./cells.js";
import { recurrence } from "./recurrence.js";

/** The options of `LSTM` and `GRU`. */
export interface RecurrentOptions extends LayerOptions {
  /** How many layers are stacked. The default is 1. */
  numLayers?: number;
  /** Whether each layer also runs from the last step to the first, which doubles the width of its result. */
  bidirectional?: boolean;
  /** Whether sequences are `[batch, steps, width]`. The default is `[steps, batch, width]`, as in PyTorch. */
  batchFirst?: boolean;
  /** Whether it has biases, as by default. */
  bias?: boolean;
  /** The share of values that is dropped between layers while training. The default is 0. */
  dropout?: number;
}

/** Stacked recurrent layers. Their parameters have PyTorch's names, such as `weight_ih_l0` and `bias_hh_l1_reverse`. */
export abstract class Recurrent extends Module {
  /** The parameters. */
  [name: `${"weight" | "bias"}_${string}`]: Tensor;
  /** How the names of each layer's parameters end, for each direction. */
  private readonly suffixes: readonly string[][];
  private readonly dropout: Dropout;
  private readonly batchFirst: boolean;

  protected constructor(
    private readonly cell: Cell,
    private readonly inputs: number,
    private readonly width: number,
    options: RecurrentOptions,
  ) {
    super();
    const own = ["numLayers", "bidirectional", "batchFirst", "bias", "dropout"];
    const weights = weightsFor(cell.name, [inputs, width], options, own);
    const { numLayers = 1, bidirectional = false, batchFirst = false, bias = true, dropout = 0 } = options;
    checkInteger(`${cell.name}: numLayers`, numLayers, 1);
    const directions = bidirectional ? ["", "_reverse"] : [""];
    this.suffixes = Array.from({ length: numLayers }, (_, layer) => directions.map((end) => `l${layer}${end}`));
    [this.dropout, this.batchFirst] = [new Dropout(dropout), batchFirst];

    const [rows, initial] = [cell.gates * width, { uniformWithin: 1 / Math.sqrt(width) }];
    for (const [layer, suffixes] of this.suffixes.entries()) {
      const columns = { ih: layer === 0 ? inputs : directions.length * width, hh: width };
      for (const suffix of suffixes) {
        for (const [from, count] of Object.entries(columns))
          this[`weight_${from}_${suffix}`] = weights.take(`weight_${from}_${suffix}`, [rows, count], initial, {
            groups: 1,
          });
        for (const from of bias ? Object.keys(columns) : [])
          this[`bias_${from}_${suffix}`] = weights.take(`bias_${from}_${suffix}`, [rows], initial);
      }
    }
  }

  /** Gives the last layer's hidden state at each step, and then each of the cell's last states. */
  protected run(x: Tensor, states: readonly Tensor[] | undefined): Tensor[] {
    const { cell, width, suffixes } = this;
    this.checkInput(x);
    if (x.ndim === 2) {
      const batchAxis = this.batchFirst ? 0 : 1;
      checkTensors(cell.name, states ?? []);
      const batched = states?.map((state) => state.unsqueeze(1));
      return this.run(x.unsqueeze(batchAxis), batched).map((each, index) => each.squeeze(index === 0 ? batchAxis : 1));
    }
    const stepsFirst = (sequence: Tensor): Tensor => (this.batchFirst ? sequence.transpose(0, 1) : sequence);
    let sequence = stepsFirst(x);
    const shape = [suffixes.flat().length, sequence.size(1), width];
    if (states) this.checkStates(states, shape);
    const initial = states
      ? stack(states, 1)
      : zeros(shape.toSpliced(1, 0, cell.next.length), { dtype: x.dtype, device: x.device });

    const last: Tensor[] = [];
    for (const [layer, directions] of suffixes.entries()) {
      const input = layer > 0 ? this.dropout.call(sequence) : sequence;
      const outputs = directions.map((suffix, direction) => {
        const inOrder = (each: Tensor): Tensor => (direction > 0 ? each.flip(0) : each);
        const fromInput = linear(input, this[`weight_ih_${suffix}`], { bias: this[`bias_ih_${suffix}`] });
        const hidden = [this[`weight_hh_${suffix}`], this[`bias_hh_${suffix}`]].filter(Boolean);
        const [all] = apply(recurrence, [inOrder(fromInput), initial.slice(last.length), ...hidden], cell);
        last.push(all.slice(-1));
        return inOrder(all.slice(null, 0));
      });
      sequence = outputs.length > 1 ? concat(outputs, 2) : outputs[0];
    }
    return [stepsFirst(sequence), ...cell.next.map((_, state) => stack(last.map((each) => each.slice(state))))];
  }

  private checkInput(x: Tensor): void {
    checkTensors(this.cell.name, [x]);
    if ([2, 3].includes(x.ndim) && x.size(-1) === this.inputs && x.numel() > 0) return;
    const expected = `[${this.batchFirst ? "batch, steps" : "steps, batch"}, ${this.inputs}] with at least one step`;
    throw shapeError(this.cell.name, `expected ${expected}, but got ${formatShape(x.shape)}`);
  }

  private checkStates(states: readonly Tensor[], shape: readonly number[]): void {
    checkTensors(this.cell.name, states);
    if (states.every((state) => sameShape(state.shape, shape))) return;
    const found = states.map((state) => formatShape(state.shape)).join(" and ");
    throw shapeError(this.cell.name, `expected a state of ${formatShape(shape)}, but got ${found}`);
  }
}

/**
 * Long short-term memory.
 *
 * @example
 * const [output, [hidden, memory]] = new LSTM(8, 16, { numLayers: 2 }).call(zeros([5, 3, 8]));
 * output.shape; // [5, 3, 16]
 * hidden.shape; // [2, 3, 16]
 */
export class LSTM extends Recurrent {
  constructor(inputs: number, width: number, options: RecurrentOptions = {}) {
    super(LSTM_CELL, inputs, width, options);
  }

  /**
   * Gives the output at each step, and the last hidden state and cell state. Each state is
   * `[layers * directions, batch, width]`, and starts at 0 by default. The batch axis may be left out.
   */
  forward(x: Tensor, state?: readonly [Tensor, Tensor]): [output: Tensor, state: [Tensor, Tensor]] {
    if (state && !(Array.isArray(state) && state.length === 2))
      throw invalidArgument("LSTM: the state", "the hidden state and the cell state in an array", state);
    const [output, hidden, memory] = this.run(x, state);
    return [output, [hidden, memory]];
  }
}

/**
 * Gated recurrent units.
 *
 * @example
 * const [output, hidden] = new GRU(8, 16, { bidirectional: true }).call(zeros([5, 3, 8]));
 * output.shape; // [5, 3, 32]
 */
export class GRU extends Recurrent {
  constructor(inputs: number, width: number, options: RecurrentOptions = {}) {
    super(GRU_CELL, inputs, width, options);
  }

  /**
   * Gives the output at each step, and the last state. The state is `[layers * directions, batch, width]`, and starts at
   * 0 by default. The batch axis may be left out.
   */
  forward(x: Tensor, state?: Tensor): [output: Tensor, state: Tensor] {
    const [output, hidden] = this.run(x, state && [state]);
    return [output, hidden];
  }
}
