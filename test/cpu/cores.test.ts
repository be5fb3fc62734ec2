import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { quotaIn } from "../../dist/cpu/cores.node.js";
import { temporaryFolder } from "../support/files.ts";

const V1 = { "cpu/cpu.cfs_period_us": "100000\n" };

test.each([
  ["no control groups", undefined, {}, Infinity],
  ["no limit", "0::/\n", { "cpu.max": "max 100000\n" }, Infinity],
  ["a container's own limit", "0::/\n", { "cpu.max": "250000 100000\n" }, 2.5],
  ["a tighter limit further up", "0::/a/b\n", { "a/b/cpu.max": "800000 100000\n", "a/cpu.max": "150000 50000\n" }, 3],
  ["version 1 without a limit", "3:cpuset:/\n1:cpu:/\n0::/\n", { ...V1, "cpu/cpu.cfs_quota_us": "-1\n" }, Infinity],
  [
    "version 1, mounted at its own group",
    "4:cpu,cpuacct:/docker/f00\n",
    { ...V1, "cpu/cpu.cfs_quota_us": "50000\n" },
    0.5,
  ],
])("the quota with %s", (_, groups, files, cores) => {
  const root = temporaryFolder();
  const inGroups = Object.entries(files).map(([path, content]) => [`sys/fs/cgroup/${path}`, content]);
  for (const [path, content] of [...inGroups, ...(groups ? [["proc/self/cgroup", groups]] : [])]) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), content);
  }
  expect(quotaIn(root)).toBe(cores);
});
