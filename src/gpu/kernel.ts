/** Turns WGSL and named arguments into a cached pipeline and a dispatch. */
import { OssicleError } from "../core/errors.js";
import { ceilDiv } from "../core/shape.js";
import { ACCESSES, type Access, type Argument } from "./argument.js";
import { LIMITS, WORD_BYTES } from "./constants.js";
import { gpu } from "./device.js";
import { BITS } from "./wgsl/bits.js";
import { MATH } from "./wgsl/math.js";

/**
 * In WGSL a number is the `i32` `params.name`, and a boolean is the constant `name`. The members of a list are
 * `name0`, `name1` and so on.
 */
export type Arguments = Record<string, Argument | readonly Argument[] | number | boolean | undefined>;

interface Binding {
  readonly buffer: GPUBuffer;
  access: Access;
}

/** The arguments of one call, sorted by how they reach the shader. */
interface Call {
  readonly parts: { name: string; argument: Argument; firstWord: number; binding: number }[];
  /** A buffer is bound once, however many arguments use it: WebGPU refuses to bind twice one that is written. */
  readonly bindings: Binding[];
  readonly words: number[];
  readonly numbers: [name: string, value: number][];
  readonly flags: [name: string, value: boolean][];
}

let kernelCount = 0;

/**
 * A kernel that runs in workgroups of `LANES` invocations. Its source defines `fn run(group: i32, lane: i32)`, and may
 * depend on which arguments there are, but not on their numbers.
 */
export function workgroupKernel<Args extends Arguments>(
  source: (args: Args) => string,
  lanes: number = LIMITS.lanes,
): (args: Args, workgroups: number) => void {
  const id = kernelCount++;
  return (args, workgroups) => {
    if (workgroups === 0) return;
    const { device, pipelines, queue } = gpu();
    const call = callOf({ ...args, workgroups });
    const key = `${id} ${keyOf(call)}`;
    let pipeline = pipelines.get(key);
    if (!pipeline) {
      const module = device.createShaderModule({ code: shaderOf(call, lanes, source(args)) });
      pipeline = device.createComputePipeline({ layout: "auto", compute: { module } });
      pipelines.set(key, pipeline);
    }
    const parameters = [...call.words, ...call.numbers.map(([, value]) => value)];
    const buffers = call.bindings.map(({ buffer }) => buffer);
    queue.dispatch(pipeline, parameters, buffers, workgroups);
  };
}

/** A kernel whose invocations are independent. Its source defines `fn each(index: i32)`, for `count` indices. */
export function kernel<Args extends Arguments>(source: (args: Args) => string): (args: Args, count: number) => void {
  const inWorkgroups = workgroupKernel<Args>(
    (args) => /* wgsl */ `
      ${source(args)}

      fn run(group: i32, lane: i32) {
        let index = group * LANES + lane;
        if (index < params.invocations) { each(index); }
      }`,
  );
  return (args, count) => inWorkgroups({ ...args, invocations: count }, ceilDiv(count, LIMITS.lanes));
}

function callOf(args: Arguments): Call {
  const call: Call = { parts: [], bindings: [], words: [], numbers: [], flags: [] };
  for (const [name, value] of Object.entries(args)) {
    if (typeof value === "number") call.numbers.push([name, value]);
    else if (typeof value === "boolean") call.flags.push([name, value]);
    else if (value && "key" in value) addPart(call, name, value);
    else for (const [index, member] of value?.entries() ?? []) addPart(call, `${name}${index}`, member);
  }
  // An array in a uniform buffer is of whole vectors, and is never empty.
  do call.words.push(0);
  while (call.words.length % 4 > 0);
  if ((call.words.length + call.numbers.length) * WORD_BYTES <= LIMITS.uniformBytes) return call;
  throw new OssicleError("INVALID_ARGUMENT", "This function has too many numbers for a GPU kernel. Split it.");
}

function addPart({ parts, bindings, words }: Call, name: string, argument: Argument): void {
  const { use } = argument;
  let binding = bindings.findIndex(({ buffer }) => buffer === use?.buffer);
  if (use && binding < 0) binding = bindings.push({ ...use }) - 1;
  if (use && ACCESSES.indexOf(use.access) > ACCESSES.indexOf(bindings[binding].access)) {
    bindings[binding].access = use.access;
  }
  parts.push({ name, argument, firstWord: words.length, binding });
  for (const word of argument.words) words.push(word);
}

function keyOf({ parts, numbers, flags }: Call): string {
  const keys = parts.map(({ name, argument, binding }) => `${name}@${binding} ${argument.key}`);
  return `${flags} ${numbers.map(([name]) => name)} ${keys}`;
}

function shaderOf({ parts, bindings, words, numbers, flags }: Call, lanes: number, source: string): string {
  const memories = bindings.map(({ access }, index) => {
    const [mode, element] = [access === "read" ? "read" : "read_write", access === "atomic" ? "atomic<u32>" : "u32"];
    return `@group(0) @binding(${index + 1}) var<storage, ${mode}> memory${index}: array<${element}>;`;
  });
  const declarations = parts.map(({ name, argument, firstWord, binding }) =>
    argument.declare(name, {
      word: (index) => `params.words[${(firstWord + index) >> 2}][${(firstWord + index) & 3}]`,
      memory: `memory${binding}`,
      isAtomic: bindings[binding]?.access === "atomic",
    }),
  );
  return /* wgsl */ `
    struct Params { words: array<vec4i, ${words.length / 4}>, ${numbers.map(([name]) => `${name}: i32`)} }
    @group(0) @binding(0) var<uniform> params: Params;
    ${memories.join("\n")}
    const LANES = ${lanes};
    ${flags.map(([name, value]) => `const ${name} = ${value};`).join("\n")}
    ${BITS}
    ${MATH}
    ${declarations.join("\n")}
    ${source}

    @compute @workgroup_size(LANES)
    fn main(@builtin(workgroup_id) id: vec3u, @builtin(num_workgroups) grid: vec3u,
            @builtin(local_invocation_index) lane: u32) {
      // A binding that a variant of the source never reaches must still be in the pipeline's layout.
      ${bindings.map((_, index) => `_ = &memory${index};`).join(" ")}
      let group = id.y * grid.x + id.x;
      if (group < u32(params.workgroups)) { run(i32(group), i32(lane)); }
    }`;
}
