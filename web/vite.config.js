import { defineConfig } from "vite";

/** With these headers the page is cross-origin isolated, and may use threads. */
const headers = { "Cross-Origin-Opener-Policy": "same-origin", "Cross-Origin-Embedder-Policy": "require-corp" };

export default defineConfig({
  base: "./",
  server: { headers },
  preview: { headers },
  // The engine's optional parts then load on demand.
  worker: { format: "es" },
  build: { chunkSizeWarningLimit: 1500 },
});
