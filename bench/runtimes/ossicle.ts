import { loadModel, setThreads, transcribe } from "ossicle";
import { beamDecode, ctcLoss, forcedAlign, loadNgram, Vocabulary } from "ossicle/ctc";
import { Generator, initGpu, scope, type Tensor, tensor, zeros } from "ossicle/tensor";
import { openRepository } from "../../dist/checkpoint/open-repository.node.js";
import type { Precision } from "../../dist/core/dtype.js";
import { describeMicrokernel } from "../../dist/cpu/microkernel/native.node.js";
import { openForTraining } from "../../dist/models/load.js";
import { Trainer } from "../../dist/tasks/finetune/trainer.js";
import { readFloats } from "../files.ts";
import type { OperationSettings } from "../operations.ts";
import { multiplyInCache } from "./bare-microkernel.ts";
import { setupOf } from "./operations.ts";
import { serve, type Tasks } from "./serve.ts";

const codesOf = (text: string): Float32Array => Float32Array.from(text, (character) => character.charCodeAt(0));

const device = process.env.BENCH_DEVICE === "gpu" ? "gpu" : "cpu";
const version = `Ossicle, ${device === "gpu" ? await initGpu() : describeMicrokernel()}`;

/** Those of the latest operation. */
let operands: Tensor[] = [];

const TASKS: Tasks = {
  async wav2vec2({ input, precision }, threads) {
    setThreads(threads);
    const [model, samples] = [
      await loadModel("facebook/wav2vec2-base-960h", { device, precision: precision as Precision }),
      readFloats(input as string),
    ];
    async function run(): Promise<Float32Array> {
      using logits = await model.logits(samples);
      return logits.data() as Float32Array;
    }
    return { run, answer: run };
  },

  async whisper({ input, size, precision }, threads) {
    setThreads(threads);
    const [model, audio] = [
      await loadModel(`openai/whisper-${size}`, { precision: precision as Precision }),
      { samples: readFloats(input as string), sampleRate: 16_000 },
    ];
    const run = async (): Promise<Float32Array> =>
      codesOf((await transcribe(audio, { model, language: "en", fallback: false })).text);
    return { run, answer: run };
  },

  parakeet({ input, precision, language }, threads) {
    setThreads(threads);
    const audio = { samples: readFloats(input as string), sampleRate: 16_000 };
    const options = { device, precision: precision as Precision, language: language as string } as const;
    const run = async (): Promise<Float32Array> => codesOf((await transcribe(audio, options)).text);
    return { run, answer: run };
  },

  microkernel(_, threads) {
    setThreads(threads);
    return { run: multiplyInCache, answer: () => new Float32Array() };
  },

  ctcLoss({ input, shape, targets }, threads) {
    setThreads(threads);
    const logits = tensor(readFloats(input as string), { shape: shape as number[], device, requiresGrad: true });
    function run(): Tensor {
      logits.grad = undefined;
      scope(() => ctcLoss(logits, targets as number[][], { reduction: "sum" }).backward());
      return logits.grad as unknown as Tensor;
    }
    return { run, answer: () => run().read() as Promise<Float32Array> };
  },

  forcedAlign({ input, shape, targets }, threads) {
    setThreads(threads);
    const logits = tensor(readFloats(input as string), { shape: shape as number[] });
    const run = (): Float32Array => Float32Array.of(forcedAlign(logits, targets as number[][])[0].score);
    return { run, answer: run };
  },

  async beam({ inputs, tokens, lm, beam, weight, bonus }, threads) {
    setThreads(threads);
    const vocabulary = Vocabulary.from(tokens as string[]);
    const clips = (inputs as string[]).map((path) => tensor(readFloats(path)).reshape([1, -1, vocabulary.size]));
    const options = {
      vocabulary,
      lm: await loadNgram(lm as string),
      beam: Number(beam),
      lmWeight: Number(weight),
      wordBonus: Number(bonus),
    };
    const run = (): string => clips.map((clip) => beamDecode(clip, options)[0][0].text).join("\n");
    return { run, answer: () => codesOf(run()) };
  },

  async trainingStep({ input, targets }, threads) {
    setThreads(threads);
    const pretrained = await openForTraining(await openRepository("facebook/wav2vec2-base-960h", {}));
    const { vocabulary, frameCount } = pretrained;
    const settings = { freezeLayers: 0, trainConvolutions: false };
    const model = await pretrained.load(vocabulary, new Generator(0));
    if (device === "gpu") model.network.toGpu();
    const trainer = new Trainer(model, vocabulary, settings);
    const audio = readFloats(input as string);
    const clips = (targets as number[][]).map((labels, index, { length }) => {
      const samples = audio.subarray((index * audio.length) / length, ((index + 1) * audio.length) / length);
      return { samples, labels, frames: frameCount(samples.length) };
    });
    let lossBefore = 0;
    for (const clip of clips) lossBefore += (await trainer.score(clip)).loss / clip.labels.length / clips.length;
    return { run: () => trainer.step([clips], 1e-6), answer: () => Float32Array.of(lossBefore) };
  },

  operation(settings, threads) {
    setThreads(threads);
    const { name, inputs, dtype, parameters } = settings as unknown as OperationSettings;
    for (const operand of operands) operand.dispose();
    operands = inputs.map(({ path, shape }) => tensor(readFloats(path), { shape, dtype, device }));
    const work = setupOf(name)(operands, parameters);
    const compute = (): Tensor => scope(work);
    return {
      run: () => compute().dispose(),
      async answer() {
        using result = compute();
        return Float32Array.from(await result.read());
      },
    };
  },
};

/** The device's queue is in order, so reading this tensor back waits for all earlier work. */
const marker = zeros([1], { device });
await serve(version, TASKS, () => marker.read());
