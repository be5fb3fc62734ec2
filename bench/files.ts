import { mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

export const projectPath = (path: string): string => fileURLToPath(new URL(`../${path}`, import.meta.url));
export const peerPath = (path: string): string => projectPath(`.peers/${path}`);

/** A place for a benchmark's inputs and answers. */
export function workPath(name: string): string {
  mkdirSync(peerPath("work"), { recursive: true });
  return peerPath(`work/${name}`);
}

export function dataPath(path: string): string {
  if (!process.env.OSSICLE_DATA) throw new Error("Set OSSICLE_DATA to the folder of test data.");
  return join(process.env.OSSICLE_DATA, path);
}

export function readFloats(path: string): Float32Array {
  return new Float32Array(new Uint8Array(readFileSync(path)).buffer);
}

export function largestDifference(a: Float32Array, b: Float32Array): number {
  if (a.length !== b.length) return Infinity;
  return a.reduce((largest, value, index) => Math.max(largest, Math.abs(value - b[index])), 0);
}
