import type { ComputeType } from "../core/dtype.js";
import { OssicleError } from "../core/errors.js";
import type { Argument, ArgumentReader, ArgumentWriter, VariantKey } from "./arguments.js";
import { recordLaunch } from "./graph.js";
import { type Address, heap } from "./heap.js";
import { ARGUMENT_BYTES, argumentsAddress, runJob, type Workload } from "./pool.js";
import { threadCount } from "./thread-count.js";
import { assemble } from "./wasm/assembler.js";
import { Int, Pointer, range } from "./wasm/index.js";
import type { Code } from "./work-queue.js";

/** Numbers are passed as integers on each launch. Strings, booleans and the lengths of lists select the variant. */
type LaunchValue = VariantKey | Argument<unknown> | readonly LaunchValue[];

type NamedValues = Readonly<Record<string, LaunchValue>>;

/** What a launch passes for a parameter that the kernel's body sees as `Traced`. */
type LaunchValueFor<Traced> = Traced extends Int
  ? number
  : Traced extends number
    ? Argument<number>
    : Traced extends VariantKey
      ? Traced
      : Traced extends readonly (infer Item)[]
        ? readonly LaunchValueFor<Item>[]
        : Argument<Traced>;

export type Arguments<Parameters> = { readonly [Name in keyof Parameters]-?: LaunchValueFor<Parameters[Name]> };
export type Kernel<Parameters> = (args: Arguments<Parameters>, workload: Workload) => void;

const SLOT_BYTES = 8;

const isList: (value: LaunchValue) => value is readonly LaunchValue[] = Array.isArray;

/** A trie of the variants compiled so far, with one level for each key. */
class Variants {
  code: Code | undefined;
  private readonly branches = new Map<VariantKey, Variants>();

  private lastKey: VariantKey;
  private lastBranch: Variants | undefined;

  branch(key: VariantKey): Variants {
    if (this.lastBranch && key === this.lastKey) return this.lastBranch;
    this.lastKey = key;
    this.lastBranch = this.branches.get(key) ?? new Variants();
    this.branches.set(key, this.lastBranch);
    return this.lastBranch;
  }
}

/** Writes one launch's arguments into the heap, and follows their keys to the variant that they need. */
class Launch implements ArgumentWriter {
  private static slots: DataView | undefined;
  private readonly slots: DataView;
  /** The bytes written so far. */
  offset = 0;
  readonly addressOffsets: number[] = [];

  constructor(
    public variant: Variants,
    readonly threads: number,
  ) {
    Launch.slots ??= openSlots();
    this.slots = Launch.slots;
  }

  write(value: LaunchValue): void {
    if (typeof value === "number") this.int(value);
    else if (typeof value !== "object") this.specialise(value);
    else if (!isList(value)) value.write(this);
    else {
      this.specialise(value.length);
      // A number adds no key, so the key of an absent item must say which it is.
      for (let index = 0; index < value.length; index++) {
        if (value[index] === undefined) this.specialise(-1 - index);
        else this.write(value[index]);
      }
    }
  }

  writeNamed(args: NamedValues): void {
    for (const name in args) {
      this.specialise(name);
      this.write(args[name]);
    }
  }

  specialise(value: VariantKey): void {
    this.variant = this.variant.branch(value);
  }

  int(value: number): void {
    this.slots.setInt32(this.nextSlot(), value, true);
  }

  address(value: Address): void {
    this.addressOffsets.push(this.offset);
    this.int(value);
  }

  scalar(type: ComputeType, value: number): void {
    if (type === "int32") this.int(value);
    else if (type === "float32") this.slots.setFloat32(this.nextSlot(), value, true);
    else this.slots.setFloat64(this.nextSlot(), value, true);
  }

  private nextSlot(): number {
    if (this.offset === ARGUMENT_BYTES) {
      const max = ARGUMENT_BYTES / SLOT_BYTES;
      throw new OssicleError("INVALID_ARGUMENT", `One kernel takes at most ${max} numbers. Split the function.`);
    }
    this.offset += SLOT_BYTES;
    return this.offset - SLOT_BYTES;
  }
}

/**
 * Defines a JIT-compiled kernel by the loop body for one task. The body is traced once for each variant, at that
 * variant's first launch.
 */
export function kernel<Parameters>(body: (parameters: Parameters, task: Int) => void): Kernel<Parameters> {
  const variants = new Variants();

  return (parameters, workload) => {
    if (workload.tasks === 0) return;
    const args = parameters as NamedValues;

    const launch = new Launch(variants, Math.min(workload.tasks, threadCount()));
    launch.int(launch.threads === workload.tasks ? 1 : 0);
    launch.writeNamed(args);
    launch.variant.code ??= install(build(args, body));
    recordLaunch(launch.variant.code, workload, launch.offset, launch.addressOffsets);
    runJob(launch.variant.code, workload);
  };
}

/** A group of arguments, which the body gets as one object. */
export function named<Parameters>(parameters: Arguments<Parameters>): Argument<Parameters> {
  return {
    write: (writer) => (writer as Launch).writeNamed(parameters as NamedValues),
    read: (reader) => readNamed(parameters as NamedValues, reader) as Parameters,
  };
}

function build<Parameters>(args: NamedValues, body: (parameters: Parameters, task: Int) => void): Uint8Array {
  return assemble(4, (sources) => {
    const [slots, first, end, thread] = sources.map((source) => new Int(source));
    let count = 0;
    const nextSlot = (type: ComputeType): Pointer => new Pointer(type, slots, SLOT_BYTES * count++);
    const hasThreadForEachTask = nextSlot("int32").loadInt();
    const reader: ArgumentReader = {
      threadIndex: hasThreadForEachTask.select(first, thread),
      int: () => nextSlot("int32").loadInt(),
      scalar: (type) => nextSlot(type).splat(),
    };
    const parameters = readNamed(args, reader);
    range(first, end, 1, (task) => body(parameters as Parameters, task));
  });
}

const readNamed = (args: NamedValues, reader: ArgumentReader): unknown =>
  Object.fromEntries(Object.entries(args).map(([name, each]) => [name, read(each, reader)]));

function read(value: LaunchValue, reader: ArgumentReader): unknown {
  if (typeof value === "number") return reader.int();
  if (typeof value !== "object") return value;
  return isList(value) ? value.map((item) => read(item, reader)) : value.read(reader);
}

function install(bytes: Uint8Array): Code {
  const address = heap().allocate(bytes.length);
  new Uint8Array(heap().buffer).set(bytes, address);
  return { address, byteLength: bytes.length };
}

function openSlots(): DataView {
  const address = argumentsAddress();
  return new DataView(heap().buffer, address, ARGUMENT_BYTES);
}
