/**
 * In a browser the caller decodes, a block of about a second at each request of the engine. In a worker, the decoders
 * could not load on demand, since Vite builds it as one file, and one of their dependencies would not load at all
 * under `vite dev`, being CommonJS.
 */
import { joinArrays } from "../../core/arrays.js";
import { untilCancelled } from "../../core/task-context.js";
import { openTrack } from "../open-track.js";
import { blocksOf } from "../track.js";
import type { OpenByteSource } from "./byte-source.js";
import { type AnyAudioSource, openByteSource } from "./open-source.js";

export async function openForEngine(source: AnyAudioSource, signal?: AbortSignal): Promise<OpenByteSource> {
  const byteSource = await openByteSource(source, signal);
  const track = await untilCancelled(openTrack(byteSource), signal).catch((error) => {
    byteSource[Symbol.dispose]();
    throw error;
  });
  const { name, sampleRate, channels, duration } = track;
  const blocks = blocksOf(track);

  async function read(): Promise<Uint8Array> {
    const { done, value } = await blocks.next();
    if (done) return new Uint8Array();
    // No bytes would mean the end. MP3 gives mono as two channels.
    return value[0].length > 0 ? new Uint8Array(joinArrays(Float32Array, value.slice(0, channels)).buffer) : read();
  }

  function close(): void {
    // Not awaited: a stalled stream would hold up the task that is trying to end.
    blocks.return(undefined).catch(() => {});
    track[Symbol.dispose]();
    byteSource[Symbol.dispose]();
  }

  return { info: { kind: "decoded", name, sampleRate, channels, duration }, read, [Symbol.dispose]: close };
}
