/** A file as the page plays and draws it. Browsers seek only roughly in MP3, and hardly at all in a recorder's WebM. */
export interface Sound {
  readonly wav: Blob;
  /** The loudest sample of each stretch, `peakRate` a second. */
  readonly peaks: Int16Array;
  readonly peakRate: number;
  readonly duration: number;
}

export type SoundReply = { sound: Sound } | { problem: string };

/** Decodes on a thread of its own, which `signal` ends. */
export function decodeSound(file: File, signal: AbortSignal): Promise<Sound> {
  const worker = new Worker(new URL("./sound-worker.ts", import.meta.url), { type: "module" });
  worker.postMessage(file);
  return new Promise<Sound>((resolve, reject) => {
    worker.onmessage = ({ data }: MessageEvent<SoundReply>) =>
      "sound" in data ? resolve(data.sound) : reject(new Error(data.problem));
    worker.onerror = ({ message }) => reject(new Error(`Cannot read ${file.name}: ${message ?? "reload the page"}.`));
    signal.addEventListener("abort", () => reject(signal.reason));
  }).finally(() => worker.terminate());
}
