import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";
import { invalidArgument, messageOf } from "../../core/errors.js";
import type { Addon, PanelFunction } from "./contract.js";

let loaded: Addon | { readonly whyNot: string } | undefined;

/** The native addon, or the reason why the wasm panel must run instead. */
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
    const addon: Addon = createRequire(import.meta.url)(path);
    return wanted === "avx2" ? { bind: (heapStart) => onlyAvx2(addon.bind(heapStart)) } : addon;
  } catch (error) {
    return { whyNot: `the addon does not load: ${messageOf(error)}` };
  }
}

function onlyAvx2(panels: Record<string, PanelFunction>): Record<string, PanelFunction> {
  return Object.fromEntries(Object.entries(panels).filter(([name]) => name.startsWith("avx2")));
}
