import { readFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";

/** The cores that this process may run on, or fewer if its container may use less time than they have. */
export function coreCount(): number {
  return Math.max(Math.min(availableParallelism(), Math.round(quotaIn("/"))), 1);
}

/** In cores: the tightest limit of the process's control groups, of either version, and of those above them. */
export function quotaIn(root: string): number {
  const read = (...path: string[]): string => textOf(join(root, ...path));
  const groups = [...read("proc/self/cgroup").matchAll(/^\d+:(|(?:.*,)?cpu(?:,.*)?):(\/.*)$/gm)];
  const quotas = groups.flatMap(([, controllers, path]) =>
    path.split("/").map((_, depth, names) => {
      const folder = join("sys/fs/cgroup", controllers && "cpu", ...names.slice(0, depth + 1));
      const [quota, period] = controllers
        ? [read(folder, "cpu.cfs_quota_us"), read(folder, "cpu.cfs_period_us")]
        : read(folder, "cpu.max").split(" ");
      return Number(quota) / Number(period);
    }),
  );
  // No limit is written as "max" or -1.
  return Math.min(...quotas.filter((quota) => quota > 0));
}

/** A limit that is absent or may not be read counts as none. */
function textOf(path: string): string {
  try {
    return readFileSync(path, "utf8");
  } catch {
    return "";
  }
}
