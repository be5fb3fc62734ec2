import type { ProfileRow } from "../core/profile.js";
import { callEngine } from "../engine/client.js";

export interface Profile {
  /** From start to end. */
  readonly seconds: number;
  /** The costliest first. */
  readonly operations: readonly ProfileRow[];
}

/** Starts timing the engine's operations, and gives the function that ends it. */
export async function profileEngine(): Promise<() => Promise<Profile>> {
  const start = performance.now();
  await callEngine((engine) => engine.startProfile());
  return async () => {
    const operations = await callEngine((engine) => engine.endProfile());
    return { seconds: (performance.now() - start) / 1000, operations };
  };
}
