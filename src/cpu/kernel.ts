import type { ComputeType } from "../core/dtype.js";
import { OssicleError } from "../core/errors.js";
import type { Argument, ArgumentReader, ArgumentWriter, Trait } from "./arguments.js";
import { heap } from "./heap.js";
import type { Code } from "./job-board.js";
import { ARGUMENT_BYTES, argumentsAddress, runJob, type Workload } from "./pool.js";
import { threadCount } from "./thread-count.js";
import { assemble } from "./wasm/assembler.js";
import { Int, Pointer, range } from "./wasm/index.js";

/** Numbers are passed as integers on each launch. Strings, booleans and the lengths of lists select the variant. */
type Given = Trait | Argument<unknown> | readonly Given[];

/** What a launch passes for a parameter that the kernel's body sees as `Seen`. */
type GivenFor<Seen> = Seen extends Int
  ? number
  : Seen extends number
    ? Argument<number>
    : Seen extends Trait
      ? Seen
      : Seen extends readonly (infer Item)[]
        ? readonly GivenFor<Item>[]
        : Argument<Seen>;

export type Arguments<Parameters> = { readonly [Name in keyof Parameters]-?: GivenFor<Parameters[Name]> };
export type Kernel<Parameters> = (given: Arguments<Parameters>, workload: Workload) => void;

const SLOT_BYTES = 8;

const isList: (given: Given) => given is readonly Given[] = Array.isArray;

/** A tree of the variants built so far, with one level for each trait. */
class Variants {
  code: Code | undefined;
  private readonly branches = new Map<Trait, Variants>();

  private lastTrait: Trait;
  private lastBranch: Variants | undefined;

  branch(trait: Trait): Variants {
    if (this.lastBranch && trait === this.lastTrait) return this.lastBranch;
    this.lastTrait = trait;
    this.lastBranch = this.branches.get(trait) ?? new Variants();
    this.branches.set(trait, this.lastBranch);
    return this.lastBranch;
  }
}

/** Writes one launch's arguments into the heap, and follows their traits to the variant that they need. */
class Launch implements ArgumentWriter {
  private static slots: DataView | undefined;
  private readonly slots: DataView;
  private offset = 0;

  constructor(
    public variant: Variants,
    readonly threads: number,
  ) {
    Launch.slots ??= openSlots();
    this.slots = Launch.slots;
  }

  write(given: Given): void {
    if (typeof given === "number") this.int(given);
    else if (typeof given !== "object") this.trait(given);
    else if (!isList(given)) given.write(this);
    else {
      this.trait(given.length);
      for (const item of given) this.write(item);
    }
  }

  trait(value: Trait): void {
    this.variant = this.variant.branch(value);
  }

  int(value: number): void {
    this.slots.setInt32(this.nextSlot(), value, true);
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
 * Defines a kernel by the loop body for one task. The body runs once for each variant, when that is first launched,
 * to assemble it.
 */
export function kernel<Parameters>(body: (parameters: Parameters, task: Int) => void): Kernel<Parameters> {
  const variants = new Variants();

  return (parameters, workload) => {
    if (workload.tasks === 0) return;
    const given = parameters as Readonly<Record<string, Given>>;

    const launch = new Launch(variants, Math.min(workload.tasks, threadCount()));
    launch.int(launch.threads === workload.tasks ? 1 : 0);
    for (const name in given) {
      launch.trait(name);
      launch.write(given[name]);
    }
    launch.variant.code ??= install(build(given, body));
    runJob(launch.variant.code, workload);
  };
}

function build<Parameters>(
  given: Readonly<Record<string, Given>>,
  body: (parameters: Parameters, task: Int) => void,
): Uint8Array {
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
    const parameters = Object.fromEntries(Object.entries(given).map(([name, each]) => [name, read(each, reader)]));
    range(first, end, 1, (task) => body(parameters as Parameters, task));
  });
}

function read(given: Given, reader: ArgumentReader): unknown {
  if (typeof given === "number") return reader.int();
  if (typeof given !== "object") return given;
  return isList(given) ? given.map((item) => read(item, reader)) : given.read(reader);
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
