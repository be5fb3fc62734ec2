import { defineConfig } from "vite";

/** With these headers the page is cross-origin isolated, and may use threads. */
const headers = { "Cross-Origin-Opener-Policy": "same-origin", "Cross-Origin-Embedder-Policy": "require-corp" };

/** Nothing is left to load on demand, so the page goes on working without a connection. */
const rolldownOptions = { output: { codeSplitting: false } };

export default defineConfig({
  base: "./",
  server: { headers },
  preview: { headers },
  worker: { format: "es", rolldownOptions },
  build: { chunkSizeWarningLimit: 2500, rolldownOptions },
});
