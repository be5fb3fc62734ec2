import { checkOptions, isPlainObject } from "../core/checks.js";
import { invalidArgument, OssicleError } from "../core/errors.js";
import { formatShape, sameShape, shapeError } from "../core/shape.js";
import { checkDevices } from "../tensor/dispatch.js";
import { checkTensors } from "../tensor/handle.js";
import { scope } from "../tensor/scope.js";
import { noGrad } from "../tensor/tape.js";
import type { Tensor } from "../tensor/tensor.js";

/** Tensors by name. */
export type StateDict = Record<string, Tensor>;

/** The names that only one side has. */
export interface StateMismatch {
  /** Wanted, but not given. */
  missing: string[];
  /** Given, but not wanted. */
  unexpected: string[];
}

/** Copies `given` into `own`. Every check comes first, so after an error nothing has changed. */
export function loadState(own: StateDict, given: StateDict, options: { strict?: boolean } = {}): StateMismatch {
  checkOptions("loadStateDict", options, ["strict"]);
  if (!isPlainObject(given)) throw invalidArgument("loadStateDict: the state", "an object of tensors", given);
  const onlyIn = (a: StateDict, b: StateDict): string[] => Object.keys(a).filter((name) => !Object.hasOwn(b, name));
  const mismatch = { missing: onlyIn(own, given), unexpected: onlyIn(given, own) };
  const problems = Object.entries(mismatch).filter(([, names]) => names.length > 0);
  if (problems.length > 0 && options.strict !== false) {
    const listed = problems.map(([kind, names]) => `${names.length} ${kind} (${names.slice(0, 5).join(", ")})`);
    throw new OssicleError("INVALID_ARGUMENT", `loadStateDict: the names differ: ${listed.join(" and ")}.`);
  }

  const shared = Object.keys(own).filter((name) => Object.hasOwn(given, name));
  for (const name of shared) {
    checkTensors("loadStateDict", [given[name]]);
    if (own[name].device === "cpu") checkDevices("loadStateDict", [given[name]], "cpu");
    if (sameShape(given[name].shape, own[name].shape)) continue;
    const [found, wanted] = [given[name], own[name]].map(({ shape }) => formatShape(shape));
    throw shapeError("loadStateDict", `${name} is ${found}, not ${wanted}`);
  }
  noGrad(() => {
    for (const name of shared) scope(() => void own[name].copy_(given[name].on(own[name].device)));
  });
  return mismatch;
}
