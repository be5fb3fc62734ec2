/** Requests to the hub for single files. */
import { createHash } from "node:crypto";
import { open } from "node:fs/promises";
import { messageOf, OssicleError } from "../../core/errors.js";
import { type Supervision, throwIfCancelled } from "../../core/supervision.js";
import { COMMIT } from "./cache.node.js";
import { accessToken, endpoint } from "./settings.node.js";

export interface RemoteFile {
  readonly model: string;
  readonly fileName: string;
  readonly url: URL;
  readonly commit: string;
  /** Names the content. For large files it is the SHA-256. */
  readonly etag: string;
  readonly size: number | undefined;
}

/** No answer came at all, which is how a machine without a network looks. */
export class HubUnreachable extends OssicleError {}

const MOST_REDIRECTS = 5;
const PROGRESS_INTERVAL_MS = 100;

/** What the hub holds under a name, or `undefined` if it has no such file. */
export async function lookUp(
  model: string,
  revision: string,
  fileName: string,
  signal?: AbortSignal,
): Promise<RemoteFile | undefined> {
  const url = new URL(`${endpoint()}/${model}/resolve/${revision}/${encodeURIComponent(fileName)}`);
  let location = url;
  for (let redirects = 0; redirects <= MOST_REDIRECTS; redirects++) {
    const { status, headers } = await request(model, location, { method: "HEAD", redirect: "manual", signal });
    if (status === 404) return undefined;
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

/** Writes a file's content to `path`, and throws unless all of it came, unchanged. */
export async function download(remote: RemoteFile, path: string, { onProgress, signal }: Supervision): Promise<void> {
  const { model, fileName, url, etag, size } = remote;
  const response = await request(model, url, { signal });
  if (!response.ok || !response.body) throw networkError(model, `the hub answered ${response.status} for ${fileName}`);
  const hash = createHash("sha256");
  const report = (): void => onProgress?.({ stage: "download", file: fileName, done, total: size });
  let [done, reportedAt] = [0, -Infinity];

  await using file = await open(path, "wx");
  for await (const bytes of bodyOf(remote, response.body, signal)) {
    await file.appendFile(bytes);
    hash.update(bytes);
    done += bytes.length;
    if (performance.now() - reportedAt < PROGRESS_INTERVAL_MS) continue;
    report();
    reportedAt = performance.now();
  }
  await file.sync();
  report();
  if (size !== undefined && done !== size)
    throw networkError(model, `got ${done} of the ${size} bytes of ${fileName}. Try again`);
  if (/^[0-9a-f]{64}$/.test(etag) && hash.digest("hex") !== etag) {
    throw networkError(model, `${fileName} arrived with the wrong checksum. Try again`);
  }
}

async function* bodyOf(
  { model, fileName }: RemoteFile,
  body: AsyncIterable<Uint8Array>,
  signal?: AbortSignal,
): AsyncGenerator<Uint8Array> {
  try {
    yield* body;
  } catch (error) {
    throwIfCancelled(signal);
    throw networkError(model, `the connection broke during ${fileName} (${messageOf(error)}). Try again`);
  }
}

/**
 * Gives a response below 400, or a 404. The token goes to the hub alone; `fetch` drops it when redirected elsewhere.
 */
async function request(model: string, url: URL, init: RequestInit): Promise<Response> {
  const token = url.origin === new URL(endpoint()).origin && (await accessToken());
  if (token && !/^[!-~]+$/.test(token)) {
    throw new OssicleError("INVALID_ARGUMENT", "HF_TOKEN holds characters that no token has. Copy it again.");
  }
  const headers = { "accept-encoding": "identity", ...(token && { authorization: `Bearer ${token}` }) };
  const response = await fetch(url, { ...init, headers }).catch((error) => {
    throwIfCancelled(init.signal ?? undefined);
    throw new HubUnreachable(
      "NETWORK",
      `Cannot download ${model}: ${url.origin} cannot be reached (${messageOf(error)}). Check the connection, or give a model folder.`,
    );
  });
  if (response.status < 400 || response.status === 404) return response;
  await response.body?.cancel();
  if (response.status !== 401 && response.status !== 403)
    throw networkError(model, `the hub answered ${response.status}. Try again later`);
  throw new OssicleError(
    "MODEL_NOT_FOUND",
    `Found no folder and no open model named "${model}" (the hub answered ${response.status}). ` +
      "Check the name; for a private or gated model, set HF_TOKEN to a token that has access.",
  );
}

function networkError(model: string, problem: string): OssicleError {
  return new OssicleError("NETWORK", `Cannot download ${model}: ${problem}.`);
}
