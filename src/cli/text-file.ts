import { createReadStream } from "node:fs";
import { OssicleError } from "../core/errors.js";
import { onFile } from "../core/files.node.js";
import { MOST_CHARACTERS } from "../text/script.js";
import { decodeUtf8 } from "../text/utf8.js";
import { STANDARD_INPUT } from "./inputs.js";

const MOST_BYTES = 3 * MOST_CHARACTERS;

export async function readTextFile(path: string): Promise<string> {
  const refusal = (problem: string): OssicleError => new OssicleError("BAD_TEXT", `Cannot read ${path}: ${problem}.`);
  const pieces: Buffer[] = [];
  let size = 0;
  await onFile("read", path, async () => {
    for await (const piece of path === STANDARD_INPUT ? process.stdin : createReadStream(path)) {
      size += piece.length;
      if (size > MOST_BYTES) throw refusal(`it passes the limit of ${MOST_CHARACTERS} characters`);
      pieces.push(piece);
    }
  });
  const text = decodeUtf8(Buffer.concat(pieces));
  if (text === undefined) throw refusal("it is not UTF-8 text. Save it as UTF-8");
  return text;
}
