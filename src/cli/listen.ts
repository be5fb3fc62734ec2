import { Command } from "commander";
import { choice, type OptionsOf } from "../core/options.js";
import { untilCancelled } from "../core/task-context.js";
import { LIVE_OPTIONS } from "../tasks/live/options.js";
import { type LiveTranscription, transcribeLive } from "../tasks/live/transcribe-live.js";
import { DATASET_OPTIONS, LOAD_OPTIONS } from "../tasks/options.js";
import { captionWriter } from "./captions.js";
import { type DecodingFlags, readDecoding, withDecodingOptions } from "./decoding.js";
import { asUsageError } from "./exit.js";
import { withFlags } from "./flags.js";
import { type LiveInput, openMicrophone, openStandardInput } from "./live-input.js";
import { type CommonOptions, withTaskOptions } from "./options.js";
import { ProgressBar } from "./progress-bar.js";
import { describeWarnings } from "./warnings.js";

const LISTEN_OPTIONS = {
  rate: { ...LIVE_OPTIONS.sampleRate, help: "of raw mono samples on standard input (default: 16000)" },
  sampleFormat: choice(["s16le", "f32le"], "of those samples (default: s16le)"),
  pauseSeconds: LIVE_OPTIONS.pauseSeconds,
  format: choice(["txt", "json"], "json writes one event a line (default: txt)"),
  precision: LOAD_OPTIONS.precision,
  ...DATASET_OPTIONS,
};

type ListenFlags = OptionsOf<typeof LISTEN_OPTIONS> &
  DecodingFlags &
  Pick<CommonOptions, "model" | "device" | "quiet"> & { microphone?: string | true };

export function listenCommand(signal: AbortSignal): Command {
  return withDecodingOptions(withFlags(withTaskOptions(new Command("listen")), LISTEN_OPTIONS))
    .description("write live captions of standard input, or of the microphone")
    .option("--microphone [device]", "record through ffmpeg, as when standard input is a terminal")
    .action((flags, command) => run(command, flags, signal).catch((error) => asUsageError(command, error)));
}

/** An interruption ends the audio, and what was said until then is still written. */
async function run(command: Command, flags: ListenFlags, interruption: AbortSignal): Promise<void> {
  const { model, device, precision, pauseSeconds, microphone = process.stdin.isTTY } = flags;
  const { decoding } = await readDecoding(command, flags, interruption);
  using bar = new ProgressBar(flags.quiet);
  using input = microphone
    ? openMicrophone(microphone === true ? undefined : microphone)
    : await openStandardInput(flags.rate, flags.sampleFormat, interruption);
  const loading = new AbortController();
  const cancel = (): void => loading.abort();
  interruption.addEventListener("abort", cancel);
  const options = { model, device, precision, pauseSeconds, signal: loading.signal, onProgress: bar.update };
  using live = await transcribeLive({ ...decoding, ...options, sampleRate: input.sampleRate });
  interruption.removeEventListener("abort", cancel);
  bar.clear();
  if (microphone) bar.note("Listening. Ctrl-C ends it.");

  const feeding = feed(input, live, interruption);
  // Its failure is reported after the words that came before it.
  feeding.catch(() => {});
  using writer = captionWriter(flags.format ?? "txt", process.stdout);
  for await (const event of live) {
    writer.write(event);
    if (event.type === "partial" || event.warnings.length === 0) continue;
    writer.clear();
    bar.note(...describeWarnings("Warning:", event.warnings));
  }
  await feeding;
}

async function feed(input: LiveInput, live: LiveTranscription, interruption: AbortSignal): Promise<void> {
  async function pushAll(): Promise<void> {
    for await (const samples of input.samples()) {
      if (interruption.aborted) return;
      live.push(samples);
      await live.ready;
    }
  }
  try {
    await untilCancelled(pushAll(), interruption);
  } catch (error) {
    if (!interruption.aborted) throw error;
  } finally {
    live.end();
  }
}
