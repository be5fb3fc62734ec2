import type { Grid } from "./arguments.js";
import { type Int, unravel } from "./wasm/index.js";

/**
 * The block of a `plane` that a task works on. `tasks` is the outer axes, then the count of blocks along each of the
 * plane's two. The extent is `block`, or less at the plane's edge.
 */
export function blockOfTask(
  task: Int,
  tasks: readonly Int[],
  plane: readonly Int[],
  block: readonly Int[],
): { outer: Int[]; corner: Int[]; extent: Int[]; blockOf(array: Grid): Grid } {
  const outer = unravel(task, tasks);
  const corner = outer.splice(-2).map((index, axis) => index.mul(block[axis]));
  const extent = corner.map((start, axis) => plane[axis].sub(start).min(block[axis]));
  return { outer, corner, extent, blockOf: (array) => array.sub(...outer).from(...corner) };
}
