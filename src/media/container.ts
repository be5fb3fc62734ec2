/** Compressed audio: a library splits the container into packets, and a decoder turns those into samples. */
import * as bunny from "mediabunny";
import { messageOf, OssicleError } from "../core/errors.js";
import type { ByteReader } from "./byte-reader.js";
import { DECODERS, type PacketDecoder } from "./codecs.js";
import { audioError, cutShort, type Track } from "./track.js";

const FORMATS = [bunny.FLAC, bunny.OGG, bunny.WEBM, bunny.MATROSKA, bunny.MP4, bunny.QTFF, bunny.ADTS, bunny.MP3];
const CACHE_BYTES = 2 ** 22;
const STREAM_PIECE_BYTES = 2 ** 14;
const PACKETS_PER_BATCH = 32;

export async function openContainer(reader: ByteReader): Promise<Track> {
  const { name, kind } = reader.feed.info;
  const input = new bunny.Input({ formats: FORMATS, source: sourceOf(reader) });
  const explained = (error: unknown): OssicleError =>
    error instanceof OssicleError
      ? error
      : audioError(name, `it is damaged or in an unknown form (${messageOf(error)})`);

  async function* guarded(blocks: AsyncIterable<Float32Array[]>): AsyncGenerator<Float32Array[]> {
    try {
      yield* blocks;
    } catch (error) {
      throw explained(error);
    }
  }

  try {
    if (!(await input.canRead())) throw audioError(name, "it is not WAV, FLAC, MP3 or Ogg audio");
    const track = await input.getPrimaryAudioTrack();
    if (!track) throw audioError(name, "it holds no audio in a known codec");
    return {
      name,
      sampleRate: await track.getSampleRate(),
      channels: await track.getNumberOfChannels(),
      duration:
        (await track.getDurationFromMetadata()) ?? (kind === "file" ? await track.computeDuration() : undefined),
      blocks: guarded(await blocksOf(name, track)),
      [Symbol.dispose]: () => input.dispose(),
    };
  } catch (error) {
    input.dispose();
    throw explained(error);
  }
}

function sourceOf(reader: ByteReader): bunny.Source {
  const { info, read } = reader.feed;
  // A failed read ahead matters only if its bytes are needed, and then that read fails too.
  const options = { maxCacheSize: CACHE_BYTES, handleUnhandledError() {} };
  if (info.kind === "file") {
    return new bunny.CustomSource({ ...options, getSize: () => info.size, read, prefetchProfile: "fileSystem" });
  }
  const stream = new ReadableStream<Uint8Array>({
    async pull(controller) {
      const piece = await reader.take(STREAM_PIECE_BYTES);
      if (piece.length > 0) controller.enqueue(piece);
      else controller.close();
    },
  });
  return new bunny.ReadableStreamSource(stream, options);
}

async function blocksOf(name: string, track: bunny.InputAudioTrack): Promise<AsyncIterable<Float32Array[]>> {
  const codec = await track.getCodec();
  const openDecoder = codec && DECODERS[codec];
  if (!openDecoder) {
    throw audioError(
      name,
      `its codec (${codec ?? "unknown"}) is not supported. Convert it: ffmpeg -i INPUT audio.flac`,
    );
  }
  const header = (await track.getDecoderConfig())?.description as Uint8Array | undefined;
  const blocks = decodedBlocks(track, () => openDecoder(new Uint8Array(header ?? [])));
  // Only FLAC states its length exactly.
  const stated = (await track.input.getFormat()) === bunny.FLAC ? await track.getDurationFromMetadata() : null;
  return stated === null ? blocks : checkedForLength(name, blocks, stated, await track.getSampleRate());
}

async function* checkedForLength(
  name: string,
  blocks: AsyncIterable<Float32Array[]>,
  statedSeconds: number,
  sampleRate: number,
): AsyncGenerator<Float32Array[]> {
  let samples = 0;
  for await (const channels of blocks) {
    samples += channels[0].length;
    yield channels;
  }
  if (samples < Math.round(statedSeconds * sampleRate)) throw cutShort(name, samples / sampleRate, statedSeconds);
}

async function* decodedBlocks(
  track: bunny.InputAudioTrack,
  open: () => Promise<PacketDecoder>,
): AsyncGenerator<Float32Array[]> {
  const [sampleRate, channels] = [await track.getSampleRate(), await track.getNumberOfChannels()];
  const decoder = await open();
  try {
    let delay = decoder.delay;
    for await (const packets of batchesOf(track)) {
      const { channelData, errors } = await decoder.decode(packets.map((packet) => packet.data));
      if (errors.length > 0) throw new Error(`near ${packets[0].timestamp.toFixed(1)} s: ${errors[0].message}`);
      delay ??= Math.max(Math.round(-packets[0].timestamp * sampleRate), 0);
      const skipped = Math.min(delay, channelData[0]?.length ?? 0);
      delay -= skipped;
      if (channelData.length > 0) yield channelData.slice(0, channels).map((channel) => channel.subarray(skipped));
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
