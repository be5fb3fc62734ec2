import { setThreads } from "ossicle/tensor";
import { messageOf } from "../dist/core/errors.js";
import { toPcm16, wavHeader } from "../dist/media/containers/encode-wav.js";
import { streamMono } from "../dist/media/read-audio.js";
import type { Playback, PlaybackReply } from "./playback.js";

const SAMPLE_RATE = 16_000;
const SAMPLES_PER_PEAK = 16;

// The other cores are the engine's.
setThreads(1);

let latest: MessagePort | undefined;

self.onmessage = async ({ data, ports: [port] }: MessageEvent<File>) => {
  latest = port;
  const reply: PlaybackReply = await decode(data, () => latest === port).then(
    (playback) => ({ playback }),
    (error) => ({ problem: messageOf(error) }),
  );
  port.postMessage(reply);
};

async function decode(file: File, isWanted: () => boolean): Promise<Playback> {
  const pieces: Blob[] = [];
  const peaks: number[] = [];
  let count = 0;
  for await (const { samples } of streamMono(file, { sampleRate: SAMPLE_RATE })) {
    if (!isWanted()) break;
    const { buffer } = toPcm16(samples);
    pieces.push(new Blob([buffer as ArrayBuffer]));
    for (const sample of new Int16Array(buffer)) {
      const index = Math.floor(count++ / SAMPLES_PER_PEAK);
      if (index === peaks.length || Math.abs(sample) > Math.abs(peaks[index])) peaks[index] = sample;
    }
  }
  const header = wavHeader(count, SAMPLE_RATE) as Uint8Array<ArrayBuffer>;
  return {
    wav: new Blob([header, ...pieces], { type: "audio/wav" }),
    peaks: Int16Array.from(peaks),
    peakRate: SAMPLE_RATE / SAMPLES_PER_PEAK,
    duration: count / SAMPLE_RATE,
  };
}
