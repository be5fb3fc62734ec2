import { Expr } from "./expr.js";
import type { FunctionName, Primitive, ScalarFunction } from "./functions.js";
import { allAxes } from "./shape.js";

/** A device's code generator for formulas. `Value` is its handle on an emitted value. */
export interface Dialect<Value> {
  /** A number that is part of a function's definition, and so of the kernel. */
  literal(value: number): Value;
  readonly primitives: Readonly<Record<Primitive, (...operands: Value[]) => Value>>;
}

const singleCalls = new Map<FunctionName, Formula>();

/** An expression graph in evaluation order: what one elementwise kernel computes. */
export class Formula {
  /** Every node once, operands first. */
  private readonly nodes: readonly Expr[];
  /** The numbers in the graph. They reach a kernel as arguments, so a new learning rate compiles nothing. */
  readonly constants: number[] = [];
  /** The indices of the inputs that the result depends on. */
  readonly inputs: number[] = [];
  /** Equal for formulas that differ only in their constants. */
  readonly key: string;
  /** Whether integer inputs must become floats. */
  readonly needsFloat: boolean = false;
  /** How many of its calls are slow ones, such as an exponential or a division. */
  readonly slowCalls: number = 0;
  private readonly gradientsByArity: (Formula | undefined)[][] = [];

  constructor(private readonly root: Expr) {
    const positions = topologicalOrder(root);
    this.nodes = [...positions.keys()];
    this.key = "";
    for (const { term } of this.nodes) {
      if (term.kind === "input") {
        this.inputs.push(term.index);
        this.key += `$${term.index} `;
      } else if (term.kind === "constant") {
        this.constants.push(term.value);
        this.needsFloat ||= term.value !== (term.value | 0);
        this.key += "# ";
      } else {
        if (term.callee.result === "float") this.slowCalls++;
        this.key += `${term.callee.name}(`;
        for (const operand of term.operands) this.key += `${positions.get(operand)} `;
      }
    }
    this.needsFloat ||= this.slowCalls > 0;
  }

  /** Records what `compute` does to `arity` inputs. */
  static trace(arity: number, compute: (...inputs: Expr[]) => Expr | number): Formula {
    return new Formula(Expr.from(compute(...allAxes(arity).map(Expr.input))));
  }

  /** One function of its `arity` inputs. It is traced only once, since tracing costs more than a small kernel. */
  static of(name: FunctionName, arity: number): Formula {
    let formula = singleCalls.get(name);
    if (!formula) {
      formula = Formula.trace(arity, (...inputs) => Expr.of(name, inputs));
      singleCalls.set(name, formula);
    }
    return formula;
  }

  static constant(value: number): Formula {
    return new Formula(Expr.from(value));
  }

  /** The outermost function, for error messages. */
  get name(): string {
    return this.root.term.kind === "call" ? this.root.term.callee.name : "copy";
  }

  /** Whether it just gives one of its inputs. */
  get isIdentity(): boolean {
    return this.root.term.kind === "input";
  }

  get givesBool(): boolean {
    return this.root.term.kind === "call" && this.root.term.callee.result === "bool";
  }

  evaluate<Value>(dialect: Dialect<Value>, input: (index: number) => Value, constants: readonly Value[]): Value {
    const values = new Map<Expr, Value>();
    const valueOfNode = (node: Expr): Value => values.get(node) as Value;
    let nextConstant = 0;
    for (const node of this.nodes) {
      const { term } = node;
      if (term.kind === "input") values.set(node, input(term.index));
      else if (term.kind === "constant") values.set(node, constants[nextConstant++]);
      else values.set(node, evaluateCall(dialect, term.callee, term.operands.map(valueOfNode)));
    }
    return valueOfNode(this.root);
  }

  /**
   * Symbolic reverse-mode differentiation: the gradient of each of `arity` inputs, as a formula of those inputs
   * followed by the upstream gradient. It is `undefined` where the gradient is always zero.
   */
  gradients(arity: number): readonly (Formula | undefined)[] {
    this.gradientsByArity[arity] ??= this.differentiate(arity);
    return this.gradientsByArity[arity];
  }

  private differentiate(arity: number): (Formula | undefined)[] {
    const adjoints = new Map([[this.root, Expr.input(arity)]]);
    const formulas = new Array<Formula | undefined>(arity).fill(undefined);
    for (const node of this.nodes.toReversed()) {
      const { term } = node;
      const adjoint = adjoints.get(node);
      if (!adjoint || term.kind === "constant") continue;
      if (term.kind === "input") {
        formulas[term.index] = new Formula(adjoint);
        continue;
      }
      term.callee.gradients?.(adjoint, node, ...term.operands).forEach((part, position) => {
        const operand = term.operands[position];
        if (part) adjoints.set(operand, adjoints.get(operand)?.add(part) ?? part);
      });
    }
    return formulas;
  }
}

export const IDENTITY = Formula.trace(1, (x) => x);
export const ADD = Formula.trace(2, (a, b) => a.add(b));

function evaluateCall<Value>(dialect: Dialect<Value>, callee: ScalarFunction, operands: Value[]): Value {
  if (!callee.value) return dialect.primitives[callee.name as Primitive](...operands);
  const definition = Formula.trace(operands.length, callee.value);
  return definition.evaluate(dialect, (index) => operands[index], definition.constants.map(dialect.literal));
}

/** Numbers the nodes under `root` in post-order. It is iterative, since a traced loop can make a very deep graph. */
function topologicalOrder(root: Expr): Map<Expr, number> {
  const positions = new Map<Expr, number>();
  const path = [root];
  while (path.length > 0) {
    const node = path[path.length - 1];
    const next = node.term.kind === "call" ? node.term.operands.find((operand) => !positions.has(operand)) : undefined;
    if (next) path.push(next);
    else positions.set(path.pop() as Expr, positions.size);
  }
  return positions;
}
