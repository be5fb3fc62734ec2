import { type LiveEvent, transcribeLive } from "ossicle";

/** An event, and the seconds from the first sample until it came. */
export type TimedEvent = LiveEvent & { at: number };

const RATE = 16_000;
const PIECE_SAMPLES = 320;

/** Pushes `seconds` of some samples, looped, each piece at the time of its end, as a microphone does. */
export async function feedInRealTime(
  samples: Float32Array,
  model: string | undefined,
  onEvent: (event: TimedEvent) => void,
  seconds = samples.length / RATE,
): Promise<void> {
  const live = await transcribeLive({ sampleRate: RATE, model });
  const start = performance.now();
  const now = (): number => (performance.now() - start) / 1000;
  let pushed = 0;
  const timer = setInterval(() => {
    while (pushed + PIECE_SAMPLES <= Math.min(now(), seconds) * RATE) {
      live.push(Float32Array.from({ length: PIECE_SAMPLES }, (_, index) => samples[(pushed + index) % samples.length]));
      pushed += PIECE_SAMPLES;
    }
    if (now() < seconds) return;
    clearInterval(timer);
    live.end();
  }, 10);
  for await (const event of live) onEvent({ ...event, at: now() });
}
