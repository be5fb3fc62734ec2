/** FLAC and WebM: a library splits the file into packets, and a decoder turns those into samples. */
import * as bunny from "mediabunny";
import type { ByteReader } from "./byte-reader.js";
import { type Codec, DECODERS } from "./codecs.js";
import { audioError, cutShort, type Track } from "./track.js";

/** Those that usually hold AAC are recognised so that the error can name the codec. */
const FORMATS = [bunny.FLAC, bunny.WEBM, bunny.MATROSKA, bunny.MP4, bunny.QTFF, bunny.ADTS];
const CACHE_BYTES = 2 ** 22;
const STREAM_PIECE_BYTES = 2 ** 14;
const PACKETS_PER_BATCH = 32;

export async function openContainer(reader: ByteReader): Promise<Track> {
  const { name, kind } = reader.feed.info;
  const input = new bunny.Input({ formats: FORMATS, source: sourceOf(reader) });
  try {
    if (!(await input.canRead())) throw audioError(name, "it is not WAV, FLAC, MP3 or Ogg audio");
    const track = await input.getPrimaryAudioTrack();
    if (!track) throw audioError(name, "it holds no audio");
    const codec = (await track.getCodec()) ?? "unknown";
    if (!(codec in DECODERS)) {
      throw audioError(name, `its codec (${codec}) is not supported. Convert it: ffmpeg -i INPUT audio.flac`);
    }
    return {
      name,
      sampleRate: await track.getSampleRate(),
      channels: await track.getNumberOfChannels(),
      duration:
        (await track.getDurationFromMetadata()) ?? (kind === "file" ? await track.computeDuration() : undefined),
      blocks: decode(name, track, codec as Codec),
      [Symbol.dispose]: () => input.dispose(),
    };
  } catch (error) {
    input.dispose();
    throw error;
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

async function* decode(name: string, track: bunny.InputAudioTrack, codec: Codec): AsyncGenerator<Float32Array[]> {
  const [sampleRate, channelCount] = [await track.getSampleRate(), await track.getNumberOfChannels()];
  const header = new Uint8Array(((await track.getDecoderConfig())?.description as Uint8Array | undefined) ?? []);
  const decoder = await DECODERS[codec](codec === "vorbis" ? splitLaced(header) : [header]);
  let [{ delay }, position] = [decoder, 0];
  try {
    for await (const packets of batchesOf(track)) {
      const channels = await decoder.decode(packets.map((packet) => packet.data));
      delay ??= Math.round(-packets[0].timestamp * sampleRate);
      const start = Math.max(delay - position, 0);
      position += channels[0]?.length ?? 0;
      if (channels.length > 0) yield channels.slice(0, channelCount).map((channel) => channel.subarray(start));
    }
  } finally {
    decoder.free();
  }
  // Only FLAC states its length exactly.
  const stated = (await track.input.getFormat()) === bunny.FLAC && (await track.getDurationFromMetadata());
  if (stated && position < Math.round(stated * sampleRate)) throw cutShort(name, position / sampleRate, stated);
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
