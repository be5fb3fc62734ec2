/** The models on offer, and which of them answers a request. All are loaded at the start. */
import { OssicleError } from "../core/errors.js";
import { DEFAULT_CTC_MODEL, GENERALIST, SPECIALIST } from "../models/defaults.js";
import { loadModel, type Model } from "../tasks/model.js";
import type { LoadOptions } from "../tasks/options.js";
import { type TranscribeOptions, Transcriber, transcribe } from "../tasks/transcribe/transcribe.js";
import { codeOf } from "../text/language-tag.js";
import { ApiError } from "./errors.js";

/** One to transcribe, one to translate and for other languages, and one to align. Each is the first that can be had. */
const DEFAULT_OFFER = [[SPECIALIST.name], GENERALIST.translators, [DEFAULT_CTC_MODEL]];
/** Clients send OpenAI's names by habit. They leave the choice to the server. */
const OPENAI_NAME = /^(whisper-1|gpt-[\w.-]+)$/;

/** What a request says about its speech. A model that has no use for a hint does without. */
export interface Hints {
  readonly model?: string;
  readonly language?: readonly string[];
  readonly prompt?: string;
  readonly hotwords?: readonly string[];
  readonly translate?: boolean;
}

export class ServedModels {
  readonly created = Math.floor(Date.now() / 1000);

  private constructor(private readonly byId: ReadonlyMap<string, Model>) {}

  /** A model's id is its name as it was given. */
  static async load(names: readonly string[], options: LoadOptions): Promise<ServedModels> {
    const byId = new Map<string, Model>();
    for (const name of names) byId.set(name, await loadModel(name, options));
    if (names.length === 0) await loadDefaults(byId, options);
    // A model that cannot tell the language has another do it, which no request should wait to download.
    for (const model of byId.values())
      await transcribe({ samples: new Float32Array(), sampleRate: model.sampleRate }, { ...options, model });
    return new ServedModels(byId);
  }

  get ids(): string[] {
    return [...this.byId.keys()];
  }

  /** The models that a name allows. It is only ever compared with the ids. */
  named(name: string | undefined): Model[] {
    const model = name === undefined ? undefined : this.byId.get(name);
    if (model) return [model];
    if (name === undefined || OPENAI_NAME.test(name)) return [...this.byId.values()];
    const message = `This server does not offer that model. It offers ${this.ids.join(", ")}, and takes "whisper-1" for the best of them.`;
    throw new ApiError(404, "model_not_found", message, "model");
  }

  /** `own` are the task's options besides those of `transcribe`. */
  transcriber(hints: Hints, options: TranscribeOptions, own: readonly string[] = []): Transcriber {
    const { language, prompt, hotwords, translate } = hints;
    const allowed = this.named(hints.model).filter(({ traits }) => !translate || traits.canTranslate);
    if (allowed.length === 0) throw unable("translate", GENERALIST.translators[0]);
    const generalist = allowed.find(({ traits }) => traits.isMultilingual);
    const knows = ({ traits: { languages = ["en"], isMultilingual } }: Model): boolean =>
      isMultilingual || (language ?? []).every((tag) => languages.includes(codeOf(tag)));
    const model = allowed.find(knows) ?? allowed[0];
    const taken = Object.entries({ language, prompt, hotwords, translate }).filter(([name]) =>
      model.traits.options.includes(name),
    );
    const settings = { ...options, ...Object.fromEntries(taken), model };
    return new Transcriber("transcribe", settings, own, { generalist, truncatesPrompt: true });
  }

  aligner(name: string | undefined): Model {
    const model = this.named(name).find(({ kind }) => kind === "ctc");
    if (model) return model;
    throw unable("align", DEFAULT_CTC_MODEL);
  }
}

async function loadDefaults(byId: Map<string, Model>, options: LoadOptions): Promise<void> {
  const failures: OssicleError[] = [];
  for (const candidates of DEFAULT_OFFER) {
    for (const name of candidates) {
      try {
        byId.set(name, await loadModel(name, options));
        break;
      } catch (error) {
        if (!(error instanceof OssicleError && ["NETWORK", "MODEL_NOT_FOUND"].includes(error.code))) throw error;
        failures.push(error);
        options.onProgress?.({ stage: "download", done: 0, notice: `${name} is left out. ${error.message}` });
      }
    }
  }
  if (byId.size === 0) throw failures[0];
}

function unable(task: string, example: string): ApiError {
  const message = `No model that this request allows can ${task}. The server must offer one such as ${example}.`;
  return new ApiError(400, "unsupported_model", message, "model");
}
