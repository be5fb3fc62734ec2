/** Shaders are strings, so no minifier can keep their comments out of a page's download. */
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const dist = fileURLToPath(new URL("../dist", import.meta.url));
/** One with a backtick may end its string. The line itself stays, so that line numbers hold. */
const COMMENT_LINE = /^ *\/\/ [^`\n]*$/gm;

for (const name of readdirSync(dist, { recursive: true, encoding: "utf8" }).filter((each) => each.endsWith(".js"))) {
  const code = readFileSync(join(dist, name), "utf8");
  if (code.includes("/* wgsl */")) writeFileSync(join(dist, name), code.replaceAll(COMMENT_LINE, ""));
}
