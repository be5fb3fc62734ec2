/** A fine-tuning job from its files to its plan, as the engine does it. */
import { openRepository } from "#host/checkpoint/open-repository";
import { OutputFolder } from "#host/tasks/finetune/output-folder";
import { describe, OssicleError } from "../../core/errors.js";
import { loadTrainable, openPretrained } from "../../models/wav2vec2/trainable.js";
import { Generator } from "../../tensor/random.js";
import { DEFAULT_MODEL } from "../default-model.js";
import type { Callbacks } from "../engine/protocol.js";
import type { Run } from "./checkpoint.js";
import { type Clip, readClip, readCorpus } from "./corpus.js";
import { batchesOf, defaultEpochs, holdOut, layersToFreeze, secondsOf } from "./plan.js";
import { bestOf, Session } from "./session.js";
import { Trainer } from "./trainer.js";
import type { FinetuneJob, Finetuning, TrainingSettings } from "./types.js";

const DEFAULTS = {
  model: DEFAULT_MODEL,
  learningRate: 5e-5,
  batchSeconds: 16,
  trainConvolutions: false,
  newVocabulary: false,
  skipInvalid: false,
  seed: 0,
};

export async function runFinetuning(
  job: FinetuneJob,
  supervision: Callbacks & { signal: AbortSignal },
): Promise<Finetuning> {
  const folder = new OutputFolder(job.output);
  const checkpoint = await folder.open(job);
  const asked = { ...DEFAULTS, ...withStored(job.settings, checkpoint?.run) };
  await folder.checkIsNot(asked.model);
  const pretrained = await openPretrained(await openRepository(asked.model, supervision));
  const { config, preprocessing } = pretrained;

  const datasets = job.heldOut === undefined ? [job.dataset] : [job.dataset, job.heldOut];
  const { vocabulary, clips, skipped } = await readCorpus(datasets, pretrained, asked, supervision);
  const [training, heldOut] = clips.length > 1 ? clips : holdOut(job.dataset, clips[0], asked.seed);
  const data = await digestOf([
    vocabulary.tokens,
    ...[training, heldOut].map((part) => part.map(({ labels, frames }) => [labels, frames])),
  ]);
  if (checkpoint && checkpoint.run.data !== data)
    throw cannotResume("the data is not what it was trained and evaluated on");

  const newVocabulary = vocabulary !== pretrained.vocabulary;
  const settings: TrainingSettings = {
    ...asked,
    newVocabulary,
    epochs: asked.epochs ?? defaultEpochs(batchesOf(training, 1, asked).length, newVocabulary),
    freezeLayers: layersToFreeze({ ...config, vocab_size: vocabulary.size }, training, asked),
  };
  const run: Run = { draws: 0, losses: [], history: [], ...checkpoint?.run, settings, data };
  const generator = new Generator(settings.seed);
  using trainer = new Trainer(
    await loadTrainable(pretrained, vocabulary, generator, supervision.signal),
    vocabulary,
    preprocessing,
    settings,
  );
  if (checkpoint && run.losses.length > 0) {
    await trainer.restore(checkpoint.fill);
    generator.draws = run.draws;
  }

  const hear = async (clip: Clip) => ({
    ...clip,
    samples: await readClip(clip.path, preprocessing.sampling_rate, settings.channel),
  });
  const session = new Session({ run, trainer, generator, folder, training, heldOut, hear }, supervision);
  const plan = {
    settings,
    clips: training.length,
    seconds: secondsOf(training),
    heldOutClips: heldOut.length,
    skipped,
    layers: config.num_hidden_layers,
    steps: session.steps,
    stepsDone: run.losses.length,
  };
  await folder.tidy();
  supervision.onStart?.(plan);
  await session.train();
  return { ...plan, losses: run.losses, history: run.history, best: bestOf(run.history) };
}

/** The settings that were given, over those of the run that is resumed. Only its epochs may change, and only upwards. */
function withStored(settings: Partial<TrainingSettings>, run: Run | undefined): Partial<TrainingSettings> {
  const given = Object.entries(settings).filter(([, value]) => value !== undefined);
  for (const [name, value] of run ? given : []) {
    const stored = run?.settings[name as keyof TrainingSettings];
    if (value === stored || (name === "epochs" && Number(value) > Number(stored))) continue;
    throw cannotResume(`it was started with ${name} ${describe(stored)}, not ${describe(value)}`);
  }
  return { ...run?.settings, ...Object.fromEntries(given) };
}

function cannotResume(reason: string): OssicleError {
  return new OssicleError("INVALID_ARGUMENT", `Cannot resume the run: ${reason}. Start a new one in another folder.`);
}

async function digestOf(value: unknown): Promise<string> {
  const digest = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(JSON.stringify(value)));
  return btoa(String.fromCharCode(...new Uint8Array(digest)));
}
