import { readFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";

/** The cores that this process may run on, or fewer if its container may use less time than they have. */
export function coreCount(): number {
  return Math.max(Math.min(availableParallelism(), Math.round(quotaIn("/"))), 1);
}

/** The CPU quota in cores: the tightest of the process's cgroups (v1 or v2) and their ancestors. */
export function quotaIn(root: string): number {
  const read = (...path: string[]): string => textOf(join(root, ...path));
  const cgroups = [...read("proc/self/cgroup").matchAll(/^\d+:(|(?:.*,)?cpu(?:,.*)?):(\/.*)$/gm)];
  const quotas = cgroups.flatMap(([, controllers, path]) =>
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
