/** Writes live events: as JSON lines, or as text with a line for each sentence or utterance. */
import stringWidth from "string-width";
import type { LiveEvent } from "../tasks/live/events.js";
import { endsSentence } from "../text/sentences.js";
import { spaceAfter } from "../text/transcript.js";
import { printable } from "./print.js";
import { CLEAR_LINE } from "./progress-bar.js";

export interface CaptionWriter extends Disposable {
  write(event: LiveEvent): void;
  /** Clears the way for other output on the terminal. */
  clear(): void;
}

const [DIM, PLAIN] = ["\x1b[2m", "\x1b[22m"];

export function captionWriter(format: "txt" | "json", stream: NodeJS.WriteStream): CaptionWriter {
  if (format === "txt") return stream.isTTY ? terminalWriter(stream) : plainWriter(stream);
  return { write: (event) => void stream.write(`${JSON.stringify(event)}\n`), clear() {}, [Symbol.dispose]() {} };
}

/** Final text goes out as it comes. */
function plainWriter(stream: { write(text: string): unknown }): CaptionWriter {
  let space: string | undefined;
  function endLine(): void {
    if (space !== undefined) stream.write("\n");
    space = undefined;
  }
  function write(event: LiveEvent): void {
    if (event.type === "partial") return;
    const { text, words } = event.segment;
    if (text !== "") {
      stream.write((space ?? "") + printable(text));
      space = spaceAfter(text);
    }
    if (event.endsUtterance || endsSentence(words.at(-1)?.word ?? "")) endLine();
  }
  return { write, clear() {}, [Symbol.dispose]: endLine };
}

/** The open line is drawn anew with its partial. A line that wraps could not be cleared, so only its end is shown. */
function terminalWriter(stream: NodeJS.WriteStream): CaptionWriter {
  let line = "";
  const clear = (): void => void stream.write(CLEAR_LINE);
  const finals = plainWriter({
    write(text: string) {
      line += text;
      if (text !== "\n") return;
      stream.write(CLEAR_LINE + line);
      line = "";
    },
  });
  function write(event: LiveEvent): void {
    finals.write(event);
    const partial = event.type === "partial" ? (line && spaceAfter(line)) + printable(event.segment.text) : "";
    const width = (stream.columns || 80) - 1;
    const shown = endOf(partial, width);
    stream.write(CLEAR_LINE + endOf(line, width - stringWidth(shown)) + DIM + shown + PLAIN);
  }
  return {
    write,
    clear,
    [Symbol.dispose]() {
      clear();
      finals[Symbol.dispose]();
    },
  };
}

function endOf(text: string, width: number): string {
  const characters = [...text].slice(width > 0 ? -width : Infinity);
  while (stringWidth(characters.join("")) > width) characters.shift();
  return characters.join("");
}
