/** Reads a multipart form. The audio streams to the disk, since fields may follow it and some containers need seeks. */
import { randomUUID } from "node:crypto";
import { type FileHandle, open, unlink, writeFile } from "node:fs/promises";
import type { IncomingMessage } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Readable } from "node:stream";
import { Busboy, type BusboyHeaders, type BusboyInstance } from "@fastify/busboy";
import { messageOf } from "../core/errors.js";
import type { OpenByteSource } from "../media/sources/byte-source.js";
import { handleSource } from "../media/sources/file.node.js";
import { ApiError } from "./errors.js";
import { Fields } from "./fields.js";
import type { ServerSettings } from "./options.js";

const AUDIO_FIELD = "file";
/** For all other fields together, which are held in memory. */
const FIELD_LIMITS = { bytes: 4e6, count: 1000 };
const MAX_NAME_LENGTH = 200;

export interface Upload extends Disposable {
  readonly audio: OpenByteSource;
  readonly fields: Fields;
}

export async function readUpload(request: IncomingMessage, settings: ServerSettings): Promise<Upload> {
  if (Number(request.headers["content-length"]) > settings.maxUploadMb * 1e6) throw tooLarge(settings);
  const path = join(tmpdir(), `ossicle-${randomUUID()}`);
  const file = await open(path, "wx+", 0o600);
  try {
    // A file without a name goes with the process, however that ends.
    await unlink(path);
    const { name, fields } = await parseForm(request, file, settings);
    if (name === undefined)
      throw new ApiError(400, "missing_file", `The form has no file in the field "${AUDIO_FIELD}".`, AUDIO_FIELD);
    const audio = handleSource(file, { name, size: (await file.stat()).size });
    return { audio, fields, [Symbol.dispose]: audio[Symbol.dispose] };
  } catch (error) {
    await file.close();
    throw error;
  }
}

/** On a failure the request stays open, so that it can be answered. */
async function parseForm(
  request: IncomingMessage,
  file: FileHandle,
  settings: ServerSettings,
): Promise<{ name: string | undefined; fields: Fields }> {
  const parser = parserFor(request);
  const [fields, parts]: [Fields, Readable[]] = [new Fields(), []];
  const reads: Promise<void>[] = [];
  let [name, bytes, fieldBytes]: [string | undefined, number, number] = [undefined, 0, 0];

  async function readField(field: string, part: Readable): Promise<void> {
    const pieces: Buffer[] = [];
    for await (const piece of part) {
      fieldBytes += piece.length;
      if (fieldBytes > FIELD_LIMITS.bytes) throw tooManyFields();
      pieces.push(piece);
    }
    fields.add(field, Buffer.concat(pieces));
  }

  async function readPart(field: string, part: Readable, fileName: string | undefined): Promise<void> {
    if (parts.push(part) > FIELD_LIMITS.count) throw tooManyFields();
    if (field !== AUDIO_FIELD) return readField(field, part);
    if (name !== undefined) throw new ApiError(400, "invalid_form", "Send one file in each request.", AUDIO_FIELD);
    name = fileName?.slice(-MAX_NAME_LENGTH) || "the file";
    await writeFile(file, part);
  }

  try {
    await new Promise<void>((resolve, reject) => {
      const malformed = (error: unknown): void => reject(malformedForm(error));
      parser.on("file", (field, part, fileName) => {
        part.on("error", malformed);
        reads.push(readPart(field, part, fileName).catch(reject));
      });
      parser.on("error", malformed).on("finish", () => Promise.all(reads).then(() => resolve()));
      const left = (): void => reject(new ApiError(499, "cancelled", "The upload was cut off."));
      request.on("error", left);
      if (request.destroyed) left();
      request.setTimeout(settings.idleSeconds * 1000, () =>
        reject(new ApiError(408, "upload_timeout", `The upload sent nothing for ${settings.idleSeconds} s.`)),
      );
      request.pipe(parser);
      request.on("data", ({ length }) => {
        bytes += length;
        if (bytes > settings.maxUploadMb * 1e6) reject(tooLarge(settings));
      });
    });
    return { name, fields };
  } finally {
    request.unpipe().setTimeout(0);
    for (const part of parts) part.destroy();
  }
}

/** Every part comes as bytes, so that a text's encoding is checked. */
function parserFor({ headers }: IncomingMessage): BusboyInstance {
  try {
    if (!/^multipart\/form-data/i.test(headers["content-type"] ?? "")) throw new Error("its content type is another");
    return new Busboy({ headers: headers as BusboyHeaders, isPartAFile: () => true });
  } catch (error) {
    throw malformedForm(error);
  }
}

const malformedForm = (error: unknown): ApiError =>
  new ApiError(400, "invalid_form", `The body must be a whole multipart/form-data form (${messageOf(error)}).`);

const tooLarge = ({ maxUploadMb }: ServerSettings): ApiError =>
  new ApiError(
    413,
    "file_too_large",
    `The upload is larger than this server's limit of ${maxUploadMb} MB.`,
    AUDIO_FIELD,
  );

function tooManyFields(): ApiError {
  const limit = `${FIELD_LIMITS.count} fields and ${FIELD_LIMITS.bytes / 1e6} MB`;
  return new ApiError(413, "fields_too_large", `Besides the audio, a form may have ${limit}.`);
}
