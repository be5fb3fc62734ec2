import { OssicleError } from "../../core/errors.js";

export function networkError(model: string, problem: string): OssicleError {
  return new OssicleError("NETWORK", `Cannot download ${model}: ${problem}.`);
}
