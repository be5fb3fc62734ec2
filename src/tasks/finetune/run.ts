/** The engine's side of `finetune`: reads the data, plans the run and trains. */

import { openRepository } from "#host/checkpoint/open-repository";
import { PartReader } from "#host/tasks/dataset/dataset";
import { OutputFolder } from "#host/tasks/finetune/output-folder";
import { openGpu } from "../../engine/model-cache.js";
import { DEFAULT_CTC_MODEL } from "../../models/defaults.js";
import { openForTraining } from "../../models/load.js";
import { Generator } from "../../tensor/random.js";
import type { Run } from "./checkpoint.js";
import { type Clip, readClip, readCorpus } from "./corpus.js";
import { digestOfClips, digestOfWeights } from "./digest.js";
import { batchesOf, defaultEpochs, holdOut, layersToFreeze, secondsOf } from "./plan.js";
import { checkSameStart, withStored } from "./resume.js";
import { Session } from "./session.js";
import { type LoadedClip, Trainer } from "./trainer.js";
import type { FinetuneJob, Finetuning, TrainingContext, TrainingSettings } from "./types.js";

const DEFAULTS = {
  model: DEFAULT_CTC_MODEL,
  learningRate: 5e-5,
  batchSeconds: 16,
  trainConvolutions: false,
  newVocabulary: false,
  skipInvalid: false,
  seed: 0,
};

export async function runFinetuning(job: FinetuneJob, context: TrainingContext): Promise<Finetuning> {
  const folder = new OutputFolder(job.output);
  const checkpoint = await folder.open(job);
  const asked = { ...DEFAULTS, ...withStored(job.settings, checkpoint?.run) };
  await folder.checkIsNotSource(asked.model);
  if (job.device === "gpu") await openGpu();
  const pretrained = await openForTraining(await openRepository(asked.model, context));

  const datasets = job.heldOut === undefined ? [job.dataset] : [job.dataset, job.heldOut];
  const corpusVersion = checkpoint?.run.corpusVersion ?? 2;
  const [{ sampleRate }, { channel }] = [pretrained, asked];
  using parts = new PartReader({ sampleRate, channel, signal: context.signal, keepsAll: true });
  const { vocabulary, clips, skipped } = await readCorpus(
    datasets,
    pretrained,
    { ...asked, encoding: job.encoding, corpusVersion },
    parts,
    context,
  );
  const [training, heldOut] = clips.length > 1 ? clips : holdOut(job.dataset, clips[0], asked.seed);
  const isNewHead = vocabulary !== pretrained.vocabulary;
  const settings: TrainingSettings = {
    ...asked,
    epochs: asked.epochs ?? defaultEpochs(batchesOf(training, 1, asked).length, isNewHead),
    freezeLayers: layersToFreeze(pretrained, vocabulary.size, training, asked, job.device),
  };

  const generator = new Generator(settings.seed);
  const model = await pretrained.load(vocabulary, generator, context.signal);
  using trainer = new Trainer(model, vocabulary, settings);
  const digests = {
    training: await digestOfClips(training),
    heldOut: await digestOfClips(heldOut),
    model: await digestOfWeights(model.weights),
  };
  const run: Run = { draws: 0, corpusVersion, losses: [], history: [], ...checkpoint?.run, settings, digests };
  if (checkpoint) checkSameStart(checkpoint.run, run);
  // New weights and digests are made on the CPU, so a run can be resumed on either device.
  if (job.device === "gpu") model.network.toGpu();
  if (checkpoint && run.losses.length > 0) {
    await trainer.restore(checkpoint.fill);
    generator.draws = run.draws;
  }

  const load = async (clip: Clip): Promise<LoadedClip> => ({
    ...clip,
    samples: (await parts.read(clip))?.samples ?? (await readClip(clip.path, sampleRate, channel)),
  });
  const session = new Session({ run, trainer, generator, folder, training, heldOut, load, isNewHead }, context);
  const plan = {
    settings,
    newTokens: isNewHead ? vocabulary.tokens : undefined,
    clips: training.length,
    seconds: secondsOf(training),
    heldOutClips: heldOut.length,
    skipped,
    layers: pretrained.layerCount,
    steps: session.steps,
    stepsDone: run.losses.length,
  };
  await folder.cleanUp(!checkpoint);
  context.onStart?.(plan);
  const best = await session.train();
  await folder.finish(run.history[0], best);
  return { ...plan, losses: run.losses, history: run.history, best };
}
