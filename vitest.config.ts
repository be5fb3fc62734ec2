import { defineConfig } from "vitest/config";

// Tests run on the compiled package, as users do; its worker threads could not load TypeScript.
const shared = { setupFiles: ["test/support/setup.ts"], server: { deps: { external: [/\/dist\//] } } };

export default defineConfig({
  test: {
    projects: [
      {
        test: {
          ...shared,
          name: "quick",
          include: ["test/**/*.test.ts"],
          exclude: ["test/full/**"],
          testTimeout: 60_000,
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
        },
      },
    ],
  },
});
