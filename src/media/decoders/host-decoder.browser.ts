/** AAC, and whatever else the browser's WebCodecs knows. */
import { type AudioSample, AudioSampleSink, type InputAudioTrack } from "mediabunny";
import { joinArrays } from "../../core/arrays.js";
import type { DecodedAudio } from "../track.js";

/** A packet holds some 20 ms, which is too little to be worth a message to the engine. */
const PACKETS_PER_BLOCK = 32;

export async function decodeWithHost(track: InputAudioTrack): Promise<DecodedAudio | undefined> {
  if (!(await track.canDecode())) return undefined;
  const decoded = new AudioSampleSink(track).samples();
  // High-efficiency AAC decodes to a higher rate and more channels than its container may state.
  const { value: first } = await decoded.next();
  if (!first) throw new Error("none of its audio decodes");
  const { sampleRate, numberOfChannels: channels } = first;
  const buffered = [channelsOf(first)];

  function drain(): Float32Array[] {
    const packets = buffered.splice(0);
    const join = (channel: number): Float32Array =>
      joinArrays(
        Float32Array,
        packets.map((packet) => packet[channel]),
      );
    return Array.from({ length: channels }, (_, channel) => join(channel));
  }

  async function* blocks(): AsyncGenerator<Float32Array[]> {
    for await (const sample of decoded) {
      const isAlike = sample.sampleRate === sampleRate && sample.numberOfChannels === channels;
      buffered.push(channelsOf(sample));
      if (!isAlike) throw new Error("its rate or its channels change midway");
      if (buffered.length === PACKETS_PER_BLOCK) yield drain();
    }
    yield drain();
  }

  return { sampleRate, channels, blocks: blocks() };
}

/** Closes the sample. What lies before time 0 is the encoder's delay, and is dropped. */
function channelsOf(sample: AudioSample): Float32Array[] {
  const delay = Math.max(Math.round(-sample.timestamp * sample.sampleRate), 0);
  const channels = Array.from({ length: sample.numberOfChannels }, (_, planeIndex) => {
    const channel = new Float32Array(sample.numberOfFrames);
    sample.copyTo(channel, { planeIndex, format: "f32-planar" });
    return channel.subarray(delay);
  });
  sample.close();
  return channels;
}
