/** FLAC, WebM and MP4: a library splits the file into packets, and a decoder turns those into samples. */
import * as bunny from "mediabunny";
import { decodeWithHost } from "#host/media/host-decoder";
import { CAN_TRANSCODE } from "#host/media/transcode";
import { ascii, type ByteReader } from "./byte-reader.js";
import { type Codec, DECODERS } from "./codecs.js";
import type { Feed } from "./feed.js";
import { isMatroska, wholeMatroska } from "./matroska.js";
import { audioError, cutShort, ForeignAudio, joinedRecordings, type Sound, type Track } from "./track.js";

/** Those that usually hold AAC are for a browser's decoder, and in Node tell the codec and the length. */
const FORMATS = [bunny.FLAC, bunny.WEBM, bunny.MATROSKA, bunny.MP4, bunny.QTFF, bunny.ADTS];
/** A failed read ahead matters only if its bytes are needed, and then that read fails too. */
const SOURCE_OPTIONS = { maxCacheSize: 2 ** 22, handleUnhandledError() {} };
/** An MP4 file may end with its index, so a stream of one is kept until that comes: nine hours at 128 kbit/s. */
const MP4_STREAM_OPTIONS = { ...SOURCE_OPTIONS, maxCacheSize: 2 ** 29 };
/** More than any encoder's delay and padding. */
const MP4_SLACK_SECONDS = 0.5;
const START_BYTES = 2 ** 10;
const SILENCE_BLOCK = 2 ** 16;
const STREAM_PIECE_BYTES = 2 ** 14;
const PACKETS_PER_BATCH = 32;

// It would warn of every codec that it lacks, even the picture's.
bunny.Logging.level = bunny.LogLevel.Silent;

export async function openContainer(reader: ByteReader): Promise<Track> {
  const { info } = reader.feed;
  const { name } = info;
  const start = await reader.peek(START_BYTES);
  const isMp4 = ascii(start, 4) === "ftyp";
  if (CAN_TRANSCODE && isMp4 && info.kind === "stream" && !ascii(start, 0, START_BYTES).includes("moov")) {
    throw new ForeignAudio(name, "it is a stream of MP4 that ends with its index");
  }
  const checked = isFlac(start) ? oneFlacFile(reader) : isMatroska(start) ? wholeMatroska(reader) : undefined;
  const canSeek = !isFlac(start) && info.kind === "file";
  const source = canSeek
    ? seekableSource(reader.feed, info.size)
    : sequentialSource(checked ?? reader.pieces(STREAM_PIECE_BYTES), isMp4);
  const input = new bunny.Input({ formats: FORMATS, source });
  try {
    const track = await audioTrackOf(name, input, isMp4);
    const codec = (await track.getCodec()) ?? "unknown";
    const duration = (await track.getDurationFromMetadata()) ?? (canSeek ? await track.computeDuration() : undefined);
    const sound = codec in DECODERS ? await decodeHere(track, codec as Codec) : await decodeWithHost(track);
    if (!sound) throw new ForeignAudio(name, `its codec (${codec}) is not built in`, duration);
    const { sampleRate, channels } = sound;
    const lateness = (await track.getFirstTimestamp()) - Math.max(await input.getFirstTimestamp(), 0);
    // Only FLAC states its length exactly, and Matroska's may be that of the picture.
    const leastSeconds = (duration ?? 0) - (isFlac(start) ? 0.5 / sampleRate : isMp4 ? MP4_SLACK_SECONDS : Infinity);

    async function* blocks(decoded: Sound["blocks"]): AsyncGenerator<Float32Array[]> {
      let samples = 0;
      for (const part of [silence(channels, Math.round(lateness * sampleRate)), decoded]) {
        for await (const block of part) {
          samples += block[0].length;
          yield block;
        }
      }
      for await (const _ of checked ?? []);
      if (duration && samples / sampleRate < leastSeconds) throw cutShort(name, samples / sampleRate, duration);
    }

    return { name, duration, ...sound, blocks: blocks(sound.blocks), [Symbol.dispose]: () => input.dispose() };
  } catch (error) {
    input.dispose();
    throw error;
  }
}

async function audioTrackOf(name: string, input: bunny.Input, isMp4: boolean): Promise<bunny.InputAudioTrack> {
  if (!(await input.canRead())) throw new ForeignAudio(name, "it is not WAV, FLAC, MP3, Ogg or WebM");
  const track = await input.getPrimaryAudioTrack();
  if (track) return track;
  const lacksIndex = isMp4 && (await input.getTracks()).length === 0;
  throw audioError(name, lacksIndex ? "it is cut short, before its index" : "it holds no audio");
}

/** For sound that starts after its picture. */
function* silence(channels: number, samples: number): Generator<Float32Array[]> {
  for (let left = samples; left > 0; left -= SILENCE_BLOCK) {
    yield new Array(channels).fill(new Float32Array(Math.min(left, SILENCE_BLOCK)));
  }
}

async function decodeHere(track: bunny.InputAudioTrack, codec: Codec): Promise<Sound> {
  const [sampleRate, channels] = [await track.getSampleRate(), await track.getNumberOfChannels()];
  return { sampleRate, channels, blocks: decode(track, codec) };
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

async function* decode(track: bunny.InputAudioTrack, codec: Codec): AsyncGenerator<Float32Array[]> {
  const sampleRate = await track.getSampleRate();
  const header = new Uint8Array(((await track.getDecoderConfig())?.description as Uint8Array | undefined) ?? []);
  const decoder = await DECODERS[codec](codec === "vorbis" ? splitLaced(header) : [header]);
  let { delay } = decoder;
  try {
    for await (const packets of batchesOf(track)) {
      delay ??= Math.max(Math.round(-packets[0].timestamp * sampleRate), 0);
      yield* decoder.decode(
        packets.map((packet) => packet.data),
        delay,
      );
    }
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
