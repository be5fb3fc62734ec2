/** Names and texts are untrusted, so control characters are escaped before they reach the terminal. */
import { EXIT } from "./exit.js";

const NAMED: Readonly<Record<string, string>> = { "\t": "\\t", "\n": "\\n", "\r": "\\r" };

/** A lone surrogate stands for a file name's byte that is not UTF-8, as in Python's surrogateescape. */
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
