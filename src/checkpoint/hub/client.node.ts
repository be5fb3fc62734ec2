/** Requests to the hub for single files. */
import { createHash } from "node:crypto";
import type { PathLike } from "node:fs";
import { open } from "node:fs/promises";
import { messageOf, networkError } from "../../core/errors.js";
import { type Progress, type TaskContext, throwIfCancelled } from "../../core/task-context.js";
import { COMMIT } from "./cache.node.js";
import { isConfirmedAbsent } from "./name.js";
import { backOff, MAX_RETRIES, type RetryOptions, request } from "./request.node.js";
import { endpoint } from "./settings.node.js";

export interface RemoteFile {
  readonly model: string;
  readonly fileName: string;
  readonly url: URL;
  readonly commit: string;
  /** Identifies the content. For LFS files it is the SHA-256. */
  readonly etag: string;
  readonly size: number | undefined;
}

const MAX_REDIRECTS = 5;
const PROGRESS_INTERVAL_MS = 100;

/** A file's metadata. A 404 is "absent" if the hub confirms that there is no such file, and otherwise "not found". */
export async function lookUp(
  model: string,
  revision: string,
  fileName: string,
  { onProgress, signal }: TaskContext,
): Promise<RemoteFile | "absent" | "not found"> {
  const onWait = (retrySeconds: number): void =>
    onProgress?.({ stage: "download", file: fileName, done: 0, retrySeconds });
  const url = new URL(`${endpoint()}/${model}/resolve/${encodeURIComponent(revision)}/${encodeURIComponent(fileName)}`);
  let location = url;
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    const { status, headers } = await request(
      model,
      location,
      { method: "HEAD", redirect: "manual" },
      { signal, onWait },
    );
    if (status === 404) return isConfirmedAbsent(headers) ? "absent" : "not found";
    const commit = headers.get("x-repo-commit") ?? "";
    const etag = headers.get("x-linked-etag") ?? (status === 200 ? headers.get("etag") : null);
    const size = headers.get("x-linked-size") ?? (status === 200 ? headers.get("content-length") : null);
    // Both become file names in the cache.
    const [, name] = /^(?:W\/)?"?(\w[\w.-]*)"?$/.exec(etag ?? "") ?? [];
    if (name && COMMIT.test(commit))
      return { model, fileName, url, commit, etag: name, size: size ? Number(size) : undefined };
    const next = headers.get("location");
    if (!next) break;
    location = new URL(next, location);
  }
  throw networkError(model, `${url.origin} does not answer like a Hugging Face hub. Check HF_ENDPOINT`);
}

/** Writes a file's content to `path`, and throws if its size or SHA-256 is wrong. */
export async function download(remote: RemoteFile, path: PathLike, { onProgress, signal }: TaskContext): Promise<void> {
  const { model, fileName, etag, size } = remote;
  const hash = createHash("sha256");
  const report = (more?: Partial<Progress>): void =>
    onProgress?.({ stage: "download", file: fileName, done, total: size, ...more });
  const onWait = (retrySeconds: number): void => report({ retrySeconds });
  let [done, reportedAt] = [0, -Infinity];

  await using file = await open(path, "wx");
  for await (const bytes of streamResumable(remote, 0, { signal, onWait })) {
    done += bytes.length;
    if (done > (size ?? Infinity)) throw networkError(model, `${fileName} is longer than the hub said. Try again`);
    await file.appendFile(bytes);
    hash.update(bytes);
    if (performance.now() - reportedAt < PROGRESS_INTERVAL_MS) continue;
    report();
    reportedAt = performance.now();
  }
  await file.sync();
  report();
  if (/^[0-9a-f]{64}$/.test(etag) && hash.digest("hex") !== etag) {
    throw networkError(model, `${fileName} arrived with the wrong checksum. Try again`);
  }
}

/** Fills `target` with the bytes from `position` on. */
export async function readRange(
  remote: RemoteFile,
  target: Uint8Array,
  position: number,
  signal?: AbortSignal,
): Promise<void> {
  let done = 0;
  for await (const bytes of streamResumable(remote, position, { signal, onWait() {} })) {
    target.set(bytes.subarray(0, target.length - done), done);
    done += bytes.length;
    if (done >= target.length) return;
  }
}

/** Resumes a broken connection with a range request. The retry count restarts whenever more bytes arrive. */
async function* streamResumable(
  { model, fileName, url, size }: RemoteFile,
  start: number,
  retryOptions: RetryOptions,
): AsyncGenerator<Uint8Array> {
  let [done, retries] = [start, 0];
  for (;;) {
    const before = done;
    const response = await request(model, url, { headers: done > 0 ? { range: `bytes=${done}-` } : {} }, retryOptions);
    if (!response.ok || !response.body)
      throw networkError(model, `the hub answered ${response.status} for ${fileName}`);
    // A server without range requests starts from byte 0.
    let position = response.status === 206 ? done : 0;
    try {
      for await (const bytes of response.body as AsyncIterable<Uint8Array>) {
        const fresh = bytes.subarray(done - position);
        position += bytes.length;
        done += fresh.length;
        yield fresh;
      }
      if (done < (size ?? 0)) throw new Error(`after ${done} of ${size} bytes`);
      return;
    } catch (error) {
      throwIfCancelled(retryOptions.signal);
      if (done === size) return;
      if (done > before) retries = 0;
      else if (retries < MAX_RETRIES) await backOff(retries++, retryOptions);
      else throw networkError(model, `the connection broke during ${fileName} (${messageOf(error)}). Try again`);
    }
  }
}
