import { checkOptions } from "../core/checks.js";
import { messageOf, OssicleError } from "../core/errors.js";
import { checkTaskContext, type TaskContext, throwIfCancelled } from "../core/task-context.js";
import { NgramModel } from "../ctc/beam/ngram.js";
import { ascii, ByteReader } from "../media/sources/byte-reader.js";
import { type FileSource, openFileSource } from "../media/sources/open-source.js";
import { ArpaParser, languageModelError } from "./arpa.js";

const GZIP_MAGIC = "\x1f\x8b";
const KENLM_MAGIC = "mmap lm ";
const PIECE_BYTES = 2 ** 16;
const MAX_LINE = 2 ** 16;

/**
 * Reads a language model in the ARPA format, of any order, gzipped or not.
 *
 * @example
 * const lm = await loadNgram("words.arpa");
 * await transcribe("talk.mp3", { model: "facebook/wav2vec2-base-960h", lm });
 */
export async function loadNgram(source: FileSource, options: Pick<TaskContext, "signal"> = {}): Promise<NgramModel> {
  checkOptions("loadNgram", options, ["signal"]);
  checkTaskContext(options);
  using byteSource = await openFileSource(source, "language model", options.signal);
  const { name } = byteSource.info;
  const parser = new ArpaParser(name);
  let rest = "";
  try {
    // Not every browser can iterate over a stream.
    const texts = (await textOf(new ByteReader(byteSource), name)).getReader();
    for (let text = await texts.read(); !text.done; text = await texts.read()) {
      throwIfCancelled(options.signal);
      // A trailing CR may be the first half of a CRLF.
      const lines = (rest + text.value).split(/\r\n|\n|\r(?!$)/);
      rest = lines.pop() as string;
      if (rest.length > MAX_LINE) throw languageModelError(name, "its lines are too long for an ARPA language model");
      for (const line of lines) parser.push(line);
    }
  } catch (error) {
    if (error instanceof OssicleError) throw error;
    throw languageModelError(name, `it is not whole UTF-8 text, plain or gzipped (${messageOf(error)})`);
  }
  parser.push(rest.trimEnd());
  return new NgramModel(parser.finish());
}

async function textOf(reader: ByteReader, name: string): Promise<ReadableStream<string>> {
  const magic = ascii(await reader.peek(KENLM_MAGIC.length), 0, KENLM_MAGIC.length);
  if (magic === KENLM_MAGIC)
    throw languageModelError(name, "it is a KenLM binary. Give the ARPA file that it was built from");
  const bytes = new ReadableStream<BufferSource>({
    async pull(controller) {
      const piece = await reader.take(PIECE_BYTES);
      if (piece.length > 0) controller.enqueue(piece as Uint8Array<ArrayBuffer>);
      else controller.close();
    },
  });
  const plain = magic.startsWith(GZIP_MAGIC) ? bytes.pipeThrough(new DecompressionStream("gzip")) : bytes;
  return plain.pipeThrough(new TextDecoderStream("utf-8", { fatal: true }));
}
