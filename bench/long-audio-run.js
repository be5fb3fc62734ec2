// Transcribes one file in a process of its own, and then cancels a second run, for bench/long-audio.ts.
import { monitorEventLoopDelay } from "node:perf_hooks";
import { engineMemory, setThreads, transcribe } from "ossicle";

const model = process.env.MODEL;
const [audio] = process.argv.slice(2);
const delays = monitorEventLoopDelay({ resolution: 5 });
setThreads(2);
delays.enable();
const start = performance.now();
const { duration } = await transcribe(audio, { model });
const seconds = (performance.now() - start) / 1000;
const peakMegabytes = (process.resourceUsage().maxRSS * 1024) / 1e6;
delays.disable();

// Half a second after the first results, the engine is encoding the next batch of passages.
const controller = new AbortController();
const onProgress = ({ done }) => done > 0 && setTimeout(() => controller.abort(), 500);
await transcribe(audio, { model, signal: controller.signal, onProgress }).catch(() => {});
const [cancelledAt, cpuBefore] = [performance.now(), process.cpuUsage()];
await engineMemory();
const stopSeconds = (performance.now() - cancelledAt) / 1000;
await new Promise((resolve) => setTimeout(resolve, 5000));
const { user, system } = process.cpuUsage(cpuBefore);

console.log(
  `  ${Math.round(duration / 60)} minutes: ${seconds.toFixed(1)} s (${(duration / seconds).toFixed(2)}x real time), ` +
    `peak ${peakMegabytes.toFixed(0)} MB resident, longest stall ${(delays.max / 1e6).toFixed(0)} ms; ` +
    `free ${stopSeconds.toFixed(1)} s after a cancellation, using ${((user + system) / 1e6).toFixed(1)} s of CPU in all`,
);
