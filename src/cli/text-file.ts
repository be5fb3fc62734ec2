import { createReadStream } from "node:fs";
import { OssicleError } from "../core/errors.js";
import { onFile, systemPath } from "../core/files.node.js";
import { decodeText } from "../text/decode-text.js";
import { MAX_CHARACTERS } from "../text/script.js";
import { STANDARD_INPUT } from "./inputs.js";

const MAX_BYTES = 3 * MAX_CHARACTERS;

export async function readTextFile(path: string, encoding?: string): Promise<string> {
  const readError = (problem: string): OssicleError => new OssicleError("BAD_TEXT", `Cannot read ${path}: ${problem}.`);
  const pieces: Buffer[] = [];
  let size = 0;
  await onFile("read", path, async () => {
    for await (const piece of path === STANDARD_INPUT ? process.stdin : createReadStream(systemPath(path))) {
      size += piece.length;
      if (size > MAX_BYTES) throw readError(`it passes the limit of ${MAX_CHARACTERS} characters`);
      pieces.push(piece);
    }
  });
  const content = decodeText(Buffer.concat(pieces), encoding);
  if ("problem" in content) throw readError(content.problem);
  return content.text;
}
