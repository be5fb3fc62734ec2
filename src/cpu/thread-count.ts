/** Apart from the pool, so that a thread which only starts tasks loads no kernels. */
import { whyNoSharing } from "#host/core/shared-memory";
import { coreCount } from "#host/cpu/threads";
import { checkInteger } from "../core/checks.js";

export const MAX_THREADS = 256;
const MAX_DEFAULT_THREADS = 8;

let threads: number | undefined;

/** How many threads share each operation, the calling one included. */
export function threadCount(): number {
  threads ??= whyNoSharing() ? 1 : Math.min(coreCount(), MAX_DEFAULT_THREADS);
  return threads;
}

/**
 * Sets how many threads share each operation, for tensors and for tasks. Results do not depend on it. A page that
 * is not cross-origin isolated stays on one, and `info` says so.
 *
 * @example
 * setThreads(2);
 */
export function setThreads(count: number): void {
  checkInteger("The number of threads", count, 1, MAX_THREADS);
  if (!whyNoSharing()) threads = count;
}
