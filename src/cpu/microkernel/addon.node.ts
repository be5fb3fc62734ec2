import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";
import { invalidArgument, messageOf } from "../../core/errors.js";
import type { MicrokernelFunction } from "./contract.js";

export interface NativeMicrokernel {
  readonly instructionSet: string;
  readonly type: string;
  readonly multiply: MicrokernelFunction;
}

export interface Addon {
  /**
   * The microkernels that may run here, best first. They work on the heap whose first byte `heapStart` views, and that
   * byte never moves.
   */
  bind(heapStart: Uint8Array): NativeMicrokernel[];
}

let loaded: Addon | { readonly whyNot: string } | undefined;

/** The native addon, or the reason why the wasm microkernel must run instead. */
export function loadAddon(): NonNullable<typeof loaded> {
  loaded ??= findAddon();
  return loaded;
}

function findAddon(): NonNullable<typeof loaded> {
  const wanted = process.env.OSSICLE_NATIVE || "1";
  if (!["1", "0", "avx2"].includes(wanted)) {
    const error = invalidArgument("The variable OSSICLE_NATIVE", '"1" or "0" or "avx2"', wanted);
    throw Object.assign(error, { conflict: "environment" });
  }
  if (wanted === "0") return { whyNot: "OSSICLE_NATIVE=0" };
  const platform = `${process.platform}-${process.arch}`;
  const path = fileURLToPath(new URL(`../../../native/build/${platform}.node`, import.meta.url));
  if (!existsSync(path)) return { whyNot: `no addon is built for ${platform}` };
  try {
    const { bind }: Addon = createRequire(import.meta.url)(path);
    return {
      bind: (heapStart) => bind(heapStart).filter(({ instructionSet }) => wanted === "1" || wanted === instructionSet),
    };
  } catch (error) {
    return { whyNot: `the addon does not load: ${messageOf(error)}` };
  }
}
