import { dataViewOf } from "../sources/byte-reader.js";
import { type Audio, checkAudio } from "../sources/open-source.js";

const HEADER_BYTES = 44;
const SAMPLE_BYTES = 2;

/**
 * Mono audio as the bytes of a 16-bit WAV file. Samples past full scale are clipped.
 *
 * @example
 * encodeWav({ samples: new Float32Array(8), sampleRate: 16_000 }).length; // 60
 */
export function encodeWav(audio: Audio): Uint8Array {
  checkAudio(audio);
  const { samples, sampleRate } = audio;
  const bytes = new Uint8Array(HEADER_BYTES + SAMPLE_BYTES * samples.length);
  bytes.set(wavHeader(samples.length, sampleRate));
  bytes.set(toPcm16(samples), HEADER_BYTES);
  return bytes;
}

export function wavHeader(sampleCount: number, sampleRate: number): Uint8Array {
  const header = new TextEncoder().encode("RIFF....WAVEfmt ....................data....");
  const [view, dataBytes] = [dataViewOf(header), SAMPLE_BYTES * sampleCount];
  const uint32Fields = {
    4: HEADER_BYTES - 8 + dataBytes,
    16: 16,
    24: sampleRate,
    28: SAMPLE_BYTES * sampleRate,
    40: dataBytes,
  };
  // Format tag (PCM), channel count, block align and bits per sample.
  const uint16Fields = { 20: 1, 22: 1, 32: SAMPLE_BYTES, 34: 8 * SAMPLE_BYTES };
  for (const [offset, value] of Object.entries(uint32Fields)) view.setUint32(Number(offset), value, true);
  for (const [offset, value] of Object.entries(uint16Fields)) view.setUint16(Number(offset), value, true);
  return header;
}

export function toPcm16(samples: Float32Array): Uint8Array {
  const values = new Int16Array(samples.length);
  for (let i = 0; i < samples.length; i++)
    values[i] = Math.max(-32768, Math.min(32767, Math.round(samples[i] * 32768)));
  return new Uint8Array(values.buffer);
}
