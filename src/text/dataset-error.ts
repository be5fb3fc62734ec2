import { OssicleError } from "../core/errors.js";

/** Apart from the table reader, whose CSV parser loads only in Node. */
export function datasetError(file: string, problem: string): OssicleError {
  return new OssicleError("BAD_DATASET", `${file}: ${problem}.`);
}
