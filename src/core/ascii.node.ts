import { createRequire } from "node:module";

const require = createRequire(import.meta.url);

/** Its tables take 650 KB, and few texts need them, so they are loaded when one does. */
export function toAscii(text: string): string {
  return require("any-ascii").default(text);
}
