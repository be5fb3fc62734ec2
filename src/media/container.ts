/** FLAC, WebM and MP4: a library splits the file into packets, and a decoder turns those into samples. */
import * as bunny from "mediabunny";
import { decodeWithHost } from "#host/media/host-decoder";
import { ascii, type ByteReader } from "./byte-reader.js";
import { type Codec, DECODERS } from "./codecs.js";
import type { Feed } from "./feed.js";
import { audioError, cutShort, joinedRecordings, type Track } from "./track.js";

/** Those that usually hold AAC are for a browser's decoder, and let the error in Node name the codec. */
const FORMATS = [bunny.FLAC, bunny.WEBM, bunny.MATROSKA, bunny.MP4, bunny.QTFF, bunny.ADTS];
/** A failed read ahead matters only if its bytes are needed, and then that read fails too. */
const SOURCE_OPTIONS = { maxCacheSize: 2 ** 22, handleUnhandledError() {} };
/** An MP4 file may end with its index, so a stream of one is kept until that comes: nine hours at 128 kbit/s. */
const MP4_STREAM_OPTIONS = { ...SOURCE_OPTIONS, maxCacheSize: 2 ** 29 };
const CONVERT = "convert it: ffmpeg -i INPUT audio.flac";
const STREAM_PIECE_BYTES = 2 ** 14;
const PACKETS_PER_BATCH = 32;

export async function openContainer(reader: ByteReader): Promise<Track> {
  const { info } = reader.feed;
  const { name } = info;
  const start = await reader.peek(8);
  const flac = isFlac(start) ? oneFlacFile(reader) : undefined;
  const canSeek = !flac && info.kind === "file";
  const source = canSeek
    ? seekableSource(reader.feed, info.size)
    : sequentialSource(flac ?? reader.pieces(STREAM_PIECE_BYTES), ascii(start, 4) === "ftyp");
  const input = new bunny.Input({ formats: FORMATS, source });
  try {
    const track = await audioTrackOf(name, input);
    const codec = (await track.getCodec()) ?? "unknown";
    const hosted = codec in DECODERS ? undefined : await decodeWithHost(track);
    if (!hosted && !(codec in DECODERS))
      throw audioError(name, `its codec (${codec}) is not supported. To use it, ${CONVERT}`);
    const duration = (await track.getDurationFromMetadata()) ?? (canSeek ? await track.computeDuration() : undefined);
    const common = { name, duration, [Symbol.dispose]: () => input.dispose() };
    if (hosted) return { ...common, ...hosted };
    const [sampleRate, channels] = [await track.getSampleRate(), await track.getNumberOfChannels()];

    async function* blocks(): AsyncGenerator<Float32Array[]> {
      const samples = yield* decode(track, codec as Codec);
      if (!flac) return;
      for await (const _ of flac);
      // Only FLAC states its length exactly.
      if (duration && samples < Math.round(duration * sampleRate)) throw cutShort(name, samples / sampleRate, duration);
    }

    return { ...common, sampleRate, channels, blocks: blocks() };
  } catch (error) {
    input.dispose();
    throw error;
  }
}

async function audioTrackOf(name: string, input: bunny.Input): Promise<bunny.InputAudioTrack> {
  if (!(await input.canRead()))
    throw audioError(name, `it is not WAV, FLAC, MP3, Ogg or WebM. If it is audio, ${CONVERT}`);
  const track = await input.getPrimaryAudioTrack();
  if (!track) throw audioError(name, "it holds no audio");
  return track;
}

function seekableSource({ read }: Feed, size: number): bunny.Source {
  return new bunny.CustomSource({ ...SOURCE_OPTIONS, getSize: () => size, read, prefetchProfile: "fileSystem" });
}

function sequentialSource(pieces: AsyncIterator<Uint8Array>, isMp4: boolean): bunny.Source {
  const stream = new ReadableStream<Uint8Array>({
    async pull(controller) {
      const { done, value } = await pieces.next();
      if (done) controller.close();
      else controller.enqueue(value);
    },
  });
  return new bunny.ReadableStreamSource(stream, isMp4 ? MP4_STREAM_OPTIONS : SOURCE_OPTIONS);
}

/** The library would stop where a second FLAC file starts, so the bytes are watched for one on their way to it. */
async function* oneFlacFile(reader: ByteReader): AsyncGenerator<Uint8Array> {
  const start = reader.position;
  for (
    let ahead = await reader.peek(STREAM_PIECE_BYTES + 8);
    ahead.length > 0;
    ahead = await reader.peek(STREAM_PIECE_BYTES + 8)
  ) {
    for (let at = ahead.indexOf(0x66, reader.position === start ? 1 : 0); at >= 0; at = ahead.indexOf(0x66, at + 1)) {
      if (isFlac(ahead.subarray(at))) throw joinedRecordings(reader.feed.info.name, "end to end");
    }
    yield await reader.take(STREAM_PIECE_BYTES);
  }
}

/** The marker, and the header of a first block of 34 bytes. */
function isFlac(bytes: Uint8Array): boolean {
  return ascii(bytes, 0) === "fLaC" && ascii(bytes, 5, 3) === "\0\0\x22";
}

async function* decode(track: bunny.InputAudioTrack, codec: Codec): AsyncGenerator<Float32Array[], number> {
  const sampleRate = await track.getSampleRate();
  const header = new Uint8Array(((await track.getDecoderConfig())?.description as Uint8Array | undefined) ?? []);
  const decoder = await DECODERS[codec](codec === "vorbis" ? splitLaced(header) : [header]);
  let { delay } = decoder;
  try {
    for await (const packets of batchesOf(track)) {
      delay ??= Math.round(-packets[0].timestamp * sampleRate);
      yield* decoder.decode(
        packets.map((packet) => packet.data),
        delay,
      );
    }
    return decoder.position;
  } finally {
    decoder.free();
  }
}

async function* batchesOf(track: bunny.InputAudioTrack): AsyncGenerator<bunny.EncodedPacket[]> {
  const batch: bunny.EncodedPacket[] = [];
  for await (const packet of new bunny.EncodedPacketSink(track).packets()) {
    if (batch.push(packet) === PACKETS_PER_BATCH) yield batch.splice(0);
  }
  if (batch.length > 0) yield batch;
}

/** Xiph lacing: a count, the lengths of all parts but the last as sums of bytes, and then the parts. */
function splitLaced(bytes: Uint8Array): Uint8Array[] {
  let position = 1;
  const lengths = Array.from({ length: bytes[0] }, () => {
    let length = 0;
    do length += bytes[position];
    while (bytes[position++] === 255);
    return length;
  });
  return [...lengths, bytes.length].map((length) => {
    position += length;
    return bytes.subarray(position - length, position);
  });
}
