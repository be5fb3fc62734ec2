import { existsSync, readFileSync } from "node:fs";
import { pathFromBytes, systemPath } from "../core/files.node.js";

/** `process.argv`, with file names in a form that can be opened, even if they are not UTF-8. */
export function readArguments(): string[] {
  const [node, script, ...given] = process.argv;
  // Node decodes invalid UTF-8 to U+FFFD, but /proc has the original bytes.
  const isLossy = process.platform === "linux" && given.some((argument) => argument.includes("\ufffd"));
  const exact = isLossy
    ? readFileSync("/proc/self/cmdline", "latin1")
        .split("\0")
        .slice(-1 - given.length, -1)
        .map((bytes) => pathFromBytes(Buffer.from(bytes, "latin1")))
    : given;
  return [node, script, ...exact.map(asFileIfOne)];
}

/** A shell's `*.wav` can give a name that starts with a dash. No option has a dot. */
function asFileIfOne(argument: string): string {
  return /^-[^=]*\./.test(argument) && existsSync(systemPath(argument)) ? `./${argument}` : argument;
}
