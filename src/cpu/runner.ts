import type { Address } from "./heap.js";
import { microkernelImports } from "./microkernel/imports.js";
import { TRIGONOMETRY_IMPORTS } from "./wasm/trigonometry.js";
import type { Code } from "./work-queue.js";

/** Runs the tasks from `first` up to `end` of one kernel. */
export type Runner = (code: Code, first: number, end: number) => void;

type Entry = (argumentsAddress: Address, first: number, end: number, thread: number) => void;

/** How one thread runs kernels, each of which it instantiates at first use. The caller is thread 0. */
export function createRunner(memory: WebAssembly.Memory, argumentsAddress: Address, thread: number): Runner {
  const host = { memory, ...microkernelImports(memory), ...TRIGONOMETRY_IMPORTS };
  const entries = new Map<Address, Entry>();

  function instantiate({ address, byteLength }: Code): Entry {
    const module = new WebAssembly.Module(new Uint8Array(memory.buffer, address, byteLength).slice());
    const entry = new WebAssembly.Instance(module, { host }).exports.run as Entry;
    entries.set(address, entry);
    return entry;
  }

  return (code, first, end) => (entries.get(code.address) ?? instantiate(code))(argumentsAddress, first, end, thread);
}
