/**
 * Assembles a module that holds one function. While `assemble` runs its callback, every operation on a value appends
 * its instruction to that function and keeps the result in a new local; V8 turns the locals back into registers.
 */
import { type Instruction, OPCODES, signed, unsigned } from "./instructions.js";

/** The code that puts one value on the stack. */
export type Source = readonly number[];

export type ValueType = keyof typeof VALUE_TYPES;

const VALUE_TYPES = { i32: 0x7f, i64: 0x7e, f64: 0x7c, v128: 0x7b } as const;
const HEADER = [0x00, 0x61, 0x73, 0x6d, 1, 0, 0, 0];
const SECTIONS = { type: 1, import: 2, function: 3, export: 7, code: 10 } as const;
const FUNCTION_TYPE = 0x60;
const FUNCTION_KIND = 0x00;
const ANY_SHARED_MEMORY = [0x02, 0x03, 0, ...unsigned(65536)];

/** The immediate of a block that leaves nothing on the stack. */
export const NO_RESULT = [0x40];

interface FunctionBuilder {
  readonly arity: number;
  readonly locals: ValueType[];
  readonly constants: Map<string, Source>;
  /** The type of each imported function, by name, in order of first use. */
  readonly imports: Map<string, Source>;
  readonly prologue: number[];
  readonly code: number[];
}

let builder: FunctionBuilder;

/** A module that exports `run`, which takes `arity` integers, and imports `host.memory` and what `body` calls. */
export function assemble(arity: number, body: (parameters: Source[]) => void): Uint8Array<ArrayBuffer> {
  builder = { arity, locals: [], constants: new Map(), imports: new Map(), prologue: [], code: [] };
  body(Array.from({ length: arity }, (_, index) => access("local.get", index)));
  return encode(builder);
}

export function emit(instruction: Instruction, operands: readonly Source[] = [], immediates: Source = []): void {
  builder.code.push(...joined(...operands, OPCODES[instruction], immediates));
}

/** Emits an instruction and keeps its result. */
export function compute(
  type: ValueType,
  instruction: Instruction,
  operands: readonly Source[],
  immediates?: Source,
): Source {
  emit(instruction, operands, immediates);
  const local = addLocal(type);
  emit("local.set", [], unsigned(local));
  return access("local.get", local);
}

/** A local that can be assigned again. */
export function declare(type: ValueType, initial: Source): { source: Source; assign(value: Source): void } {
  const local = addLocal(type);
  const assign = (value: Source): void => emit("local.set", [value], unsigned(local));
  assign(initial);
  return { source: access("local.get", local), assign };
}

export function intConstant(value: number): Source {
  return joined(OPCODES["i32.const"], signed(value | 0));
}

/** Hoisted to the function's start: V8 rebuilds an inline vector constant in every iteration of a loop. */
export function vectorConstant(lanes: ArrayBufferView): Source {
  const bytes = new Uint8Array(lanes.buffer);
  const key = bytes.join();
  let source = builder.constants.get(key);
  if (!source) {
    const local = addLocal("v128");
    builder.prologue.push(...joined(OPCODES["v128.const"], Array.from(bytes), access("local.set", local)));
    source = access("local.get", local);
    builder.constants.set(key, source);
  }
  return source;
}

export function callHost(name: string, operands: readonly Source[]): void {
  emit("call", operands, importIndex(name, procedureType(operands.length)));
}

/** Calls a function from one float64 to another. */
export function computeOnHost(name: string, operand: Source): Source {
  return compute("f64", "call", [operand], importIndex(name, [FUNCTION_TYPE, 1, VALUE_TYPES.f64, 1, VALUE_TYPES.f64]));
}

function importIndex(name: string, type: Source): Source {
  return unsigned([...builder.imports.set(name, type).keys()].indexOf(name));
}

/** Takes `arity` integers and gives nothing. */
function procedureType(arity: number): Source {
  return [FUNCTION_TYPE, ...sized(new Array(arity).fill(VALUE_TYPES.i32)), 0];
}

function addLocal(type: ValueType): number {
  return builder.arity + builder.locals.push(type) - 1;
}

function access(instruction: "local.get" | "local.set", local: number): Source {
  return joined(OPCODES[instruction], unsigned(local));
}

function encode({ arity, locals, imports, prologue, code }: FunctionBuilder): Uint8Array<ArrayBuffer> {
  const fromHost = (field: string, description: Source): Source => joined(text("host"), text(field), description);
  // Each function has a type of its own, under its own index; the imported ones come first.
  const functions = [...imports.keys()].map((name, index) => fromHost(name, [FUNCTION_KIND, index]));
  const declarations = list(locals.map((type) => [1, VALUE_TYPES[type]]));
  return new Uint8Array(
    joined(
      HEADER,
      section("type", [...imports.values(), procedureType(arity)]),
      section("import", [fromHost("memory", ANY_SHARED_MEMORY), ...functions]),
      section("function", [[imports.size]]),
      section("export", [joined(text("run"), [FUNCTION_KIND, imports.size])]),
      section("code", [sized(joined(declarations, prologue, code, OPCODES.end))]),
    ),
  );
}

/**
 * Spreading into an array would be a loop in JavaScript, which V8 would optimise while the first kernels need the
 * cores.
 */
const joined = (...parts: Source[]): Source => ([] as Source).concat(...parts);
const sized = (bytes: Source): Source => joined(unsigned(bytes.length), bytes);
const list = (items: Source[]): Source => joined(unsigned(items.length), items.flat());
const text = (name: string): Source => sized(Array.from(new TextEncoder().encode(name)));
const section = (name: keyof typeof SECTIONS, items: Source[]): Source => joined([SECTIONS[name]], sized(list(items)));
