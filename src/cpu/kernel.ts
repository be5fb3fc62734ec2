import type { ComputeType } from "../core/dtype.js";
import { OssicleError } from "../core/errors.js";
import type { Argument, ArgumentReader, ArgumentWriter, Trait } from "./arguments.js";
import { heap } from "./heap.js";
import type { Code } from "./job-board.js";
import { ARGUMENT_BYTES, argumentsAddress, runJob, type Workload } from "./pool.js";
import { assemble } from "./wasm/assembler.js";
import { Int, Pointer, range } from "./wasm/index.js";

/** Numbers are passed as integers on each launch. Strings, booleans and the lengths of lists select the variant. */
type Given = Trait | Argument<unknown> | readonly Given[];

/** What a launch passes for a parameter that the kernel's body sees as `Seen`. */
type GivenFor<Seen> = Seen extends Int
  ? number
  : Seen extends Trait
    ? Seen
    : Seen extends readonly (infer Item)[]
      ? readonly GivenFor<Item>[]
      : Argument<Seen>;

export type Kernel<Parameters> = (
  given: { readonly [Name in keyof Parameters]-?: GivenFor<Parameters[Name]> },
  workload: Workload,
) => void;

const SLOT_BYTES = 8;

/** A tree of the variants built so far, with one level for each trait. */
class Variants {
  code: Code | undefined;
  private readonly branches = new Map<Trait, Variants>();

  branch(trait: Trait): Variants {
    let next = this.branches.get(trait);
    if (!next) {
      next = new Variants();
      this.branches.set(trait, next);
    }
    return next;
  }
}

/** Writes one launch's arguments into the heap, and follows their traits to the variant that they need. */
class Launch implements ArgumentWriter {
  private static slots: DataView | undefined;
  private readonly slots: DataView;
  private offset = 0;

  constructor(public variant: Variants) {
    Launch.slots ??= openSlots();
    this.slots = Launch.slots;
  }

  write(given: Given): void {
    if (typeof given === "number") this.int(given);
    else if (typeof given !== "object") this.trait(given);
    else if ("write" in given) given.write(this);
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
      const most = ARGUMENT_BYTES / SLOT_BYTES;
      throw new OssicleError("INVALID_ARGUMENT", `One kernel takes at most ${most} numbers. Split the function.`);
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
  let names: string[] | undefined;

  return (parameters, workload) => {
    if (workload.tasks === 0) return;
    const given = parameters as Readonly<Record<string, Given>>;
    names ??= Object.keys(given);
    const launch = new Launch(variants);
    for (const name of names) launch.write(given[name]);
    launch.variant.code ??= install(build(names, given, body));
    runJob(launch.variant.code, workload);
  };
}

function build<Parameters>(
  names: readonly string[],
  given: Readonly<Record<string, Given>>,
  body: (parameters: Parameters, task: Int) => void,
): Uint8Array {
  return assemble(4, (sources) => {
    const [slots, first, end, thread] = sources.map((source) => new Int(source));
    let count = 0;
    const nextSlot = (type: ComputeType): Pointer => new Pointer(type, slots, SLOT_BYTES * count++);
    const reader: ArgumentReader = {
      thread,
      int: () => nextSlot("int32").loadInt(),
      scalar: (type) => nextSlot(type).splat(),
    };
    const parameters = Object.fromEntries(names.map((name) => [name, read(given[name], reader)]));
    range(first, end, 1, (task) => body(parameters as Parameters, task));
  });
}

function read(given: Given, reader: ArgumentReader): unknown {
  if (typeof given === "number") return reader.int();
  if (typeof given !== "object") return given;
  return "read" in given ? given.read(reader) : given.map((item) => read(item, reader));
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
