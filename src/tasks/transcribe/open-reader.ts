/** From a task's options to the models that read its recording. */
import { invalidArgument, OssicleError } from "../../core/errors.js";
import { flagOf } from "../../core/options.js";
import type { Lease, ModelCache } from "../../engine/model-cache.js";
import type { LoadSettings } from "../../engine/protocol.js";
import type { JobContext } from "../../engine/worker.js";
import { ARCHITECTURES, type Architecture } from "../../models/architectures.js";
import { GENERALIST, LANGUAGE_IDENTIFIERS, SMALL_MODEL, SPECIALIST } from "../../models/defaults.js";
import type { LoadedModel } from "../../models/load.js";
import { codeOf } from "../../text/language-tag.js";
import type { Decoding, RecognizerChoice } from "../calls.js";
import { DefaultModels } from "./default-models.js";
import { PassageReader, type Reader } from "./passage-reader.js";
import { type Routes, RoutingReader } from "./routing-reader.js";
import type { Aligner } from "./timed-part.js";

const ALTERNATIVE = `For a smaller, less exact model (${SMALL_MODEL.size}), pass --model ${SMALL_MODEL.name}.`;

export interface OpenReader extends LoadSettings {
  readonly reader: Reader;
  readonly sampleRate: number;
  /** Whether the text is not in the language that is spoken. */
  readonly translates?: boolean;
  readonly aligner?: Aligner;
}

/** It holds the models that it has chosen until it is disposed of. */
export class ReaderFactory implements Disposable {
  private identifierLease: Lease | undefined;
  /** The heap may have no room for two large models, so only one is held, and the cache may evict the other. */
  private large: { name: string; lease: Lease; reader: PassageReader } | undefined;

  constructor(
    private readonly models: ModelCache,
    private readonly decoding: Decoding,
    private readonly context: JobContext,
  ) {}

  async open(choice: RecognizerChoice): Promise<OpenReader> {
    const { decoding, context } = this;
    const opened = await ("key" in choice ? this.openNamed(choice) : this.openDefault(choice));
    if (!decoding.align && decoding.alignModel === undefined) return opened;
    // A fine-tune may translate by default.
    if (opened.translates) throw invalidArgument("align", "left out, since this model translates", true);
    return { ...opened, aligner: await (await import("./aligner.js")).loadAligner(opened, decoding, context) };
  }

  [Symbol.dispose](): void {
    this.identifierLease?.[Symbol.dispose]();
    this.large?.lease[Symbol.dispose]();
  }

  private async openNamed({ key, name, generalist }: Extract<RecognizerChoice, { key: unknown }>): Promise<OpenReader> {
    const { decoding, context } = this;
    const model = await context.model(key);
    const { architecture, sampleRate, device, precision } = model;
    checkApplicable(architecture, decoding);
    const reader = this.readerOf(name, model);
    const { recognizer } = reader;
    const opened = { reader, sampleRate, device, precision, translates: recognizer.translatesTo !== undefined };
    if (!("language" in architecture.options) || recognizer.identifiesLanguages) return opened;

    const candidates = decoding.language?.map(codeOf);
    const unknown = candidates?.find((code) => model.languages && !model.languages.includes(code));
    if (unknown) {
      const problem = `${name} does not know the language "${unknown}". It knows ${model.languages?.join(", ")}`;
      throw new OssicleError("UNSUPPORTED_MODEL", `${problem}. Name no model, or one such as ${GENERALIST.names[0]}.`);
    }
    const languages = candidates ?? model.languages ?? [];
    const canIdentify = languages.length > 0 && sampleRate === LANGUAGE_IDENTIFIERS.sampleRate;
    const other = generalist && this.readerOf(generalist.name, await context.model(generalist.key));
    const routes: Routes = {
      ...(await this.identification(
        new DefaultModels(this.models, { device, precision }, context),
        languages,
        canIdentify,
      )),
      model: name,
      sizes: recognizer,
      specialist: async () => reader,
      isSpecialistAtHand: async () => true,
      generalist: other && (async () => other),
    };
    return { ...opened, reader: new RoutingReader(routes, context.queue) };
  }

  private async openDefault(settings: LoadSettings): Promise<OpenReader> {
    const { decoding, context } = this;
    const defaults = new DefaultModels(this.models, settings, context);
    const opened = { ...settings, sampleRate: LANGUAGE_IDENTIFIERS.sampleRate };
    const candidates = decoding.language?.map(codeOf);
    const mistyped = candidates?.find((code) => !isLanguageCode(code));
    if (mistyped) throw invalidArgument("The language", 'a code such as "de" or "yue"', mistyped);
    const languages = SPECIALIST.languages.filter((code) => candidates?.includes(code) ?? true);
    const lacksOption = inapplicable(SPECIALIST.architecture, decoding).some(
      (name) => name in GENERALIST.architecture.options,
    );
    const suits = languages.length > 0 && !lacksOption;
    checkApplicable((suits ? SPECIALIST : GENERALIST).architecture, decoding);

    const obstacle = suits ? await defaults.obstacleTo(SPECIALIST.name) : undefined;
    if (!suits || obstacle) {
      const reader = await this.generalist(defaults, obstacle);
      if (reader instanceof OssicleError) throw reader;
      return { ...opened, reader, translates: decoding.translate };
    }
    const routes: Routes = {
      ...(await this.identification(defaults, languages, true)),
      sizes: SPECIALIST.passages,
      model: SPECIALIST.name,
      specialist: () =>
        this.switchTo(defaults, SPECIALIST.name, `for ${SPECIALIST.languages.length} European languages.`),
      isSpecialistAtHand: () => defaults.isCached(SPECIALIST.name),
      generalist: () =>
        this.generalist(defaults).then((reader) => (reader instanceof OssicleError ? undefined : reader)),
    };
    return { ...opened, reader: new RoutingReader(routes, context.queue) };
  }

  private async identification(
    defaults: DefaultModels,
    languages: readonly string[],
    canIdentify: boolean,
  ): Promise<Pick<Routes, "languages" | "language" | "identifier">> {
    const { language: tags } = this.decoding;
    const isGiven = new Set(tags?.map(codeOf)).size === 1;
    const { name, obstacle } = isGiven || !canIdentify ? {} : await defaults.firstUsable(LANGUAGE_IDENTIFIERS.names);
    if (!name && obstacle) defaults.notify(`No model at hand can tell the language. ${obstacle.message}`);
    if (!name) return { languages, language: languages.length === 1 ? languages[0] : undefined };
    this.identifierLease = await defaults.lease(name, "to tell the language. It is not needed with --language.");
    return { languages, identifier: this.identifierLease.model.recognizer({ language: tags } as object) };
  }

  /** The best that can be used, or else the reason why none can. `obstacle` is that of a better model. */
  private async generalist(defaults: DefaultModels, obstacle?: OssicleError): Promise<PassageReader | OssicleError> {
    if (this.large && this.large.name !== SPECIALIST.name) return this.large.reader;
    const found = await defaults.firstUsable(this.decoding.translate ? GENERALIST.translators : GENERALIST.names);
    const reason = obstacle ?? found.obstacle;
    if (!found.name) return reason as OssicleError;
    if (reason) defaults.notify(`Using ${found.name}, the best model at hand. ${reason.message}`);
    return await this.switchTo(defaults, found.name, "for this language or these options.");
  }

  private async switchTo(defaults: DefaultModels, name: string, purpose: string): Promise<PassageReader> {
    if (this.large?.name === name) return this.large.reader;
    this.large?.lease[Symbol.dispose]();
    this.large = undefined;
    const lease = await defaults.lease(name, `${purpose} ${ALTERNATIVE}`);
    try {
      this.large = { name, lease, reader: this.readerOf(name, lease.model) };
      return this.large.reader;
    } catch (error) {
      lease[Symbol.dispose]();
      throw error;
    }
  }

  private readerOf(name: string, model: LoadedModel): PassageReader {
    const [{ lm, ...options }, { queue }] = [this.decoding, this.context];
    const recognizer = model.recognizer({ ...options, lm: lm && this.models.languageModel(lm) });
    // In a batch the first passage waits for the last, which live speech cannot afford.
    const batchKey = queue.priority === "live" ? undefined : JSON.stringify([model.id, options, lm?.id]);
    return new PassageReader(name, recognizer, queue, batchKey);
  }
}

/** Checked before a download. Where a language has a code of two letters, models know it by no other. */
const isLanguageCode = (code: string): boolean =>
  new Intl.DisplayNames("en", { type: "language", fallback: "none" }).of(code) !== undefined &&
  new Intl.Locale(code).language.length >= code.length;

/** The options that are given, and that only other kinds of model take. */
function inapplicable({ options }: Architecture, decoding: Decoding): string[] {
  const given = decoding.namesReferenceLanguage ? { ...decoding, language: undefined } : decoding;
  return Object.entries(given).flatMap(([name, value]) => {
    const other = ARCHITECTURES.find((each) => name in each.options);
    if (!other || name in options) return [];
    // An empty text, or a boolean option at its default value, counts as not given.
    return [undefined, "", other.options[name].isOn].includes(value) ? [] : name;
  });
}

function checkApplicable(architecture: Architecture, decoding: Decoding): void {
  const [name] = inapplicable(architecture, decoding);
  const other = ARCHITECTURES.find(({ options }) => name in options);
  if (!other) return;
  throw new OssicleError(
    "UNSUPPORTED_MODEL",
    `The option ${name} (${flagOf(name, other.options[name])}) does not apply to ${architecture.label}. Leave it out, or choose ${other.label} such as ${other.example}.`,
  );
}
