import { defineConfig } from "vitest/config";

// Tests run on the compiled package, as users do; its worker threads could not load TypeScript.
const shared = { setupFiles: ["test/support/setup.ts"], server: { deps: { external: [/\/dist\//] } } };

/** By default one core would stay free, which on two cores is half of them. */
const maxWorkers = "100%";

const ON_BOTH_DEVICES = ["test/tensor/operations.test.ts", "test/tensor/rank.test.ts", "test/ctc/loss.test.ts"];

export default defineConfig({
  test: {
    projects: [
      {
        test: {
          ...shared,
          name: "quick",
          include: ["test/**/*.test.ts"],
          exclude: ["test/full/**", "test/gpu/**"],
          testTimeout: 60_000,
          maxWorkers,
        },
      },
      {
        test: {
          ...shared,
          name: "full",
          include: ["test/full/*.test.ts"],
          testTimeout: 900_000,
          hookTimeout: 900_000,
          fileParallelism: false,
          sequence: { groupOrder: 2 },
        },
      },
      {
        test: {
          ...shared,
          name: "gpu",
          include: ["test/gpu/*.test.ts", ...ON_BOTH_DEVICES],
          env: { TEST_DEVICE: "gpu" },
          testTimeout: 300_000,
          maxWorkers,
          sequence: { groupOrder: 1 },
        },
      },
    ],
  },
});
