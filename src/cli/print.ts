/** Names and texts come from anywhere, and must neither steer the terminal nor break a line. */
import { EXIT } from "./exit.js";

const NAMED: Readonly<Record<string, string>> = { "\t": "\\t", "\n": "\\n", "\r": "\\r" };

/** A lone surrogate stands for a byte of a name that is not UTF-8. */
export function printable(text: string): string {
  return text.replaceAll(
    /[\p{Cc}\udc80-\udcff]/gu,
    (character) => NAMED[character] ?? `\\x${(character.charCodeAt(0) & 0xff).toString(16).padStart(2, "0")}`,
  );
}

/** On standard error, also in a quiet run. */
export function printLine(line: string): void {
  console.error(printable(line));
}

export function printFailure(message: string): void {
  printLine(`ossicle: ${message}`);
  process.exitCode = EXIT.failure;
}
