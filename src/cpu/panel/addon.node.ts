import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";
import { messageOf } from "../../core/errors.js";
import type { Addon } from "./contract.js";

/** The native addon, or the reason why the wasm panel must run instead. */
export function loadAddon(): Addon | { readonly whyNot: string } {
  if (process.env.OSSICLE_NATIVE === "0") return { whyNot: "OSSICLE_NATIVE=0" };
  const platform = `${process.platform}-${process.arch}`;
  const path = fileURLToPath(new URL(`../../../native/build/${platform}.node`, import.meta.url));
  if (!existsSync(path)) return { whyNot: `no addon is built for ${platform}` };
  try {
    const addon: Partial<Addon> = createRequire(import.meta.url)(path);
    return addon.bind ? (addon as Addon) : { whyNot: "this processor lacks AVX2 or FMA" };
  } catch (error) {
    return { whyNot: `the addon does not load: ${messageOf(error)}` };
  }
}
