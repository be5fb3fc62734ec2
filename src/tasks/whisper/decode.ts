/** The tokens of one window: the likeliest, or if those loop or score badly, a sample. */
import type { Hearing } from "../../models/whisper/hearing.js";
import type { WhisperModel } from "../../models/whisper/load.js";
import { beamSearch } from "../../sequence/beam-search.js";
import { generate } from "../../sequence/generate.js";
import type { Sequence, Step } from "../../sequence/stepping.js";
import { tensor } from "../../tensor/create.js";
import type { Generator } from "../../tensor/random.js";
import { forbid } from "./rules.js";

export interface Request {
  /** The prompt, and the tokens for the start, the language and the task. */
  readonly opening: readonly number[];
  readonly withTimestamps: boolean;
  readonly beam: number;
  /** Absent if there is no fallback. */
  readonly generator: Generator | undefined;
  /** Whether the window is likely to hold no speech, so that a bad score needs no other explanation. */
  readonly isDoubted: boolean;
  readonly signal: AbortSignal | undefined;
}

export interface Draft {
  /** Without the end token. */
  readonly tokens: number[];
  readonly probabilities: number[];
  readonly isUnlikely: boolean;
  readonly isLooping: boolean;
  readonly meanLogProbability: number;
}

/** These three are those that Whisper's authors chose. */
const TEMPERATURES = [0.2, 0.4, 0.6, 0.8, 1];
const LEAST_MEAN_LOG_PROBABILITY = -1;
const MOST_COMPRESSION = 2.4;

export async function decodeWindow(model: WhisperModel, hearing: Hearing, request: Request): Promise<Draft> {
  const drafts = [await draftAt(0, model, hearing, request)];
  for (const temperature of request.generator ? TEMPERATURES : []) {
    const { isUnlikely, isLooping } = drafts[drafts.length - 1];
    const isExplainedBySilence = isUnlikely && request.isDoubted;
    if (isExplainedBySilence || !(isUnlikely || isLooping)) return drafts[drafts.length - 1];
    drafts.push(await draftAt(temperature, model, hearing, request));
  }
  return drafts.sort(
    (a, b) => Number(a.isLooping) - Number(b.isLooping) || b.meanLogProbability - a.meanLogProbability,
  )[0];
}

async function draftAt(temperature: number, model: WhisperModel, hearing: Hearing, request: Request): Promise<Draft> {
  const { generation, config, tokenizer } = model;
  const { withTimestamps, beam, generator, signal } = request;
  const opening = withTimestamps ? request.opening : [...request.opening, generation.noTimestamps];
  const next = hearing.stepFrom(opening);
  const step: Step = async (last, context) => {
    using logits = next(last, context);
    const [values, classes] = [(await logits.read()) as Float32Array, logits.size(1)];
    for (const [row, written] of context.sequences.entries())
      forbid(values.subarray(row * classes, (row + 1) * classes), written, generation, withTimestamps);
    return tensor(values, { shape: logits.shape });
  };

  // One position stays free for the token that the search for word times adds.
  const limits = {
    start: generation.start,
    maxTokens: config.max_target_positions - opening.length - 1,
    endTokens: [generation.end],
    signal,
  };
  const [found]: Sequence[] =
    temperature === 0 && beam > 1
      ? (await beamSearch(step, { ...limits, beam }))[0]
      : await generate(step, { ...limits, temperature, generator });
  const tokens = found.tokens.filter((token) => token !== generation.end);
  const meanLogProbability = found.logProbability / found.tokens.length;
  return {
    tokens,
    probabilities: found.logProbabilities.map(Math.exp),
    meanLogProbability,
    isUnlikely: meanLogProbability < LEAST_MEAN_LOG_PROBABILITY,
    isLooping:
      (await compressionOf(tokenizer.decode(tokens.filter((token) => token < generation.end)))) > MOST_COMPRESSION,
  };
}

async function compressionOf(text: string): Promise<number> {
  const plain = new Blob([text]);
  const packed = await new Response(plain.stream().pipeThrough(new CompressionStream("deflate"))).arrayBuffer();
  return plain.size / packed.byteLength;
}
