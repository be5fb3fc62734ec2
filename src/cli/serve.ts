import { Command, InvalidArgumentError } from "commander";
import { messageOf, OssicleError } from "../core/errors.js";
import { DEFAULT_SETTINGS, SERVER_OPTIONS, type ServerSettings } from "../server/options.js";
import { ServedModels } from "../server/served-models.js";
import { addressFor, startServer } from "../server/server.js";
import { LOAD_OPTIONS } from "../tasks/options.js";
import { asUsageError } from "./exit.js";
import { withFlags } from "./flags.js";
import { type CommonOptions, withRunOptions } from "./options.js";
import { printFailure, printLine } from "./print.js";
import { ProgressBar } from "./progress-bar.js";

type ServeFlags = Partial<ServerSettings> &
  Pick<CommonOptions, "device" | "precision" | "quiet"> & { model?: string[] };

export function serveCommand(signal: AbortSignal): Command {
  return withFlags(withRunOptions(new Command("serve")), { precision: LOAD_OPTIONS.precision, ...SERVER_OPTIONS })
    .description("serve OpenAI's transcription API over HTTP and WebSocket")
    .option(
      "--model <name>",
      "a model to offer; may repeat, and the first is preferred (default: Parakeet, Whisper and wav2vec2)",
      (name, before: string[] = []) => [...before, name],
    )
    .option(
      "--allow-origin <origin>",
      "let web pages of this origin, or of any with *, use the server; may repeat",
      (origin, before: string[] = []) => [...before, parseOrigin(origin)],
    )
    .action((flags, command) => run(command, flags, signal));
}

async function run(command: Command, flags: ServeFlags, signal: AbortSignal): Promise<void> {
  const { model: names = [], device, precision, quiet } = flags;
  const settings = await settingsOf(flags).catch((error) => asUsageError(command, error));
  using bar = new ProgressBar(quiet);
  const models = await ServedModels.load(names, { device, precision, signal, onProgress: bar.update });
  const broken = new AbortController();
  function onFault(error: unknown): void {
    printLine(`ossicle: ${messageOf(error)}`);
    if (!(error instanceof OssicleError && error.code === "DISPOSED")) return;
    // The models went with the engine or the GPU, and a supervisor can start the server anew.
    printFailure("The models are no longer in memory, so the server stops.");
    broken.abort();
  }
  const { url, closed } = await startServer(settings, models, AbortSignal.any([signal, broken.signal]), onFault);
  bar.note(`Listening on ${url}/v1 with ${models.ids.join(", ")}`);
  await closed;
}

/** A wrong address is reported before any model is downloaded. */
async function settingsOf(flags: ServeFlags): Promise<ServerSettings> {
  const fromEnvironment = { apiKey: process.env.OSSICLE_API_KEY?.trim() || undefined };
  const settings = { ...DEFAULT_SETTINGS, ...fromEnvironment, ...flags };
  await addressFor(settings);
  return settings;
}

/** As a browser sends it: in lower case, and without a path or a default port. */
function parseOrigin(text: string): string {
  if (text === "*") return text;
  const { protocol = "", host = "" } = URL.canParse(text) ? new URL(text) : {};
  if (host !== "") return `${protocol}//${host}`;
  throw new InvalidArgumentError('Expected an origin such as "https://example.com" or "http://localhost:5173", or *.');
}
