/** A file decoded to play and draw. Browsers seek only roughly in MP3, and hardly at all in a recorder's WebM. */
export interface Playback {
  readonly wav: Blob;
  /** The waveform's peak envelope, with `peakRate` values a second. */
  readonly peaks: Int16Array;
  readonly peakRate: number;
  readonly duration: number;
}

export type PlaybackReply = { playback: Playback } | { problem: string };

/** It starts with the page and stays, since its script could not be fetched offline. */
const worker = new Worker(new URL("./playback-worker.ts", import.meta.url), { type: "module" });
const failure = new Promise<never>((_, reject) => {
  worker.onerror = () => reject(new Error("This page has not loaded whole. Check the connection, and reload it."));
});
failure.catch(() => {});

/** Decodes on a thread of its own, one file at a time. */
export function decodeForPlayback(file: File, signal: AbortSignal): Promise<Playback> {
  const { port1, port2 } = new MessageChannel();
  worker.postMessage(file, [port2]);
  const decoded = new Promise<Playback>((resolve, reject) => {
    port1.onmessage = ({ data }: MessageEvent<PlaybackReply>) =>
      "playback" in data ? resolve(data.playback) : reject(new Error(data.problem));
    signal.addEventListener("abort", () => reject(signal.reason));
  });
  return Promise.race([decoded, failure]).finally(() => port1.close());
}
