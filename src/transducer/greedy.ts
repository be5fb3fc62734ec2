import { maxBy } from "../core/arrays.js";
import type { Emission, Prefix, Search, Topology } from "./transducer.js";

/** Takes the likeliest token and the likeliest duration at each step. */
export function greedySearch({ blank, durations, maxTokensPerFrame }: Topology): Search {
  return {
    candidates: 1,
    *run(frameCount) {
      const emissions: Emission[] = [];
      let prefix: Prefix = { label: blank };
      for (let frame = 0; frame < frameCount; ) {
        const [{ labels, byRank, byDuration }] = yield [{ frame, prefix }];
        const [label, duration] = [labels[0], durations[maxBy(durations.keys(), (index) => byDuration[index])]];
        if (label !== blank) {
          emissions.push({ label, start: frame, end: frame + duration, probability: Math.exp(byRank[0]) });
          prefix = { label, parent: prefix };
        }
        const mustAdvance = label === blank || emissions.at(-maxTokensPerFrame)?.start === frame;
        frame += Math.max(duration, Number(mustAdvance));
      }
      return emissions;
    },
  };
}
