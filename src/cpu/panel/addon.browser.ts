import type { Addon } from "./contract.js";

export function loadAddon(): Addon | { readonly whyNot: string } {
  return { whyNot: "a browser runs no native code" };
}
