import { networkError, OssicleError } from "../../core/errors.js";
import { type TaskContext, throwIfCancelled } from "../../core/task-context.js";
import { blobFile } from "../local-file.browser.js";
import type { Repository, StoredFile } from "../repository.js";
import { type CachedFile, deleteCached, readCached, writeCached } from "./cache.browser.js";
import { download, readRange, request } from "./client.browser.js";
import { isConfirmedAbsent } from "./name.js";

/** Sentinel versions. NOT_FOUND is a 404 that the hub has not confirmed, and is never cached. */
const [ABSENT, NOT_FOUND] = ["absent", "not found"];
/** A smaller file is not worth a second request. */
const MIN_PREVIEWED_BYTES = 5e8;

/**
 * A model's files under one URL, through the cache. A hub model is pinned as first cached, so results are reproducible.
 * A folder is revalidated, and a file that has changed there is downloaded again.
 */
export class WebRepository implements Repository {
  private readonly versions = new Map<string, string>();
  private hasFiles = false;

  constructor(
    readonly name: string,
    private readonly folder: URL,
    private readonly kind: "hub" | "folder",
    private readonly context: TaskContext,
  ) {}

  async identify(): Promise<string> {
    return this.folder.href;
  }

  /** `response` is an unread response for that file, if the caller already has one. */
  async find(fileName: string, response?: Response): Promise<StoredFile | undefined> {
    const { url, key } = this.locate(fileName);
    let cached = await readCached(key);
    if (!cached || !(await this.isCurrent(fileName, cached.version))) {
      cached = await this.fetchFile(fileName, url, response);
      // An unconfirmed 404 is retried once: skipping a config file by mistake would silently change the result.
      if (cached.version === NOT_FOUND) cached = await this.fetchFile(fileName, url);
      // Absence is cached only once the model is known to exist, so a mistyped name leaves no entry.
      if (cached.content || (this.hasFiles && cached.version !== NOT_FOUND)) await writeCached(key, cached);
    }
    this.versions.set(fileName, cached.version);
    if (!cached.content) return undefined;
    this.hasFiles = true;
    const remedy = "Load the model again to download it afresh";
    return { ...blobFile(key, cached.content, remedy), evict: () => void deleteCached(key) };
  }

  async preview(fileName: string): Promise<StoredFile | undefined> {
    const [{ url, key }, { signal }] = [this.locate(fileName), this.context];
    if (await readCached(key)) return this.find(fileName);
    const response = await request(this.name, url, { signal });
    const size = Number(response.headers.get("content-length"));
    if (!response.ok || size < MIN_PREVIEWED_BYTES) return this.find(fileName, response);
    await response.body?.cancel();
    return {
      name: key,
      size,
      remedy: "Choose another model",
      read: (target, position) => readRange(this.name, url, target, position, signal),
    };
  }

  async isCached(fileName: string): Promise<boolean> {
    return (await readCached(this.locate(fileName).key))?.content !== undefined;
  }

  async hasChanged(): Promise<boolean> {
    // The task that loaded the model may have been cancelled since.
    const checks = Array.from(this.versions, ([fileName, version]) => this.isCurrent(fileName, version, {}));
    return (await Promise.all(checks)).includes(false);
  }

  missingFileError(fileName: string): OssicleError {
    if (this.kind === "hub" && !this.hasFiles) return this.notOnHub();
    return new OssicleError("MODEL_NOT_FOUND", `${this.name} has no ${fileName}.`);
  }

  /** The query string goes with each request, but not into the cache key, since a signed URL's signature changes. */
  private locate(fileName: string): { url: URL; key: string } {
    const key = new URL(encodeURIComponent(fileName), this.folder).href;
    return { url: new URL(key + this.folder.search), key };
  }

  /** Revalidates with a HEAD request. If the server is unreachable or fails, the cached file counts as current. */
  private async isCurrent(fileName: string, version: string, { signal } = this.context): Promise<boolean> {
    if (this.kind === "hub") return true;
    const response = await request(this.name, this.locate(fileName).url, { method: "HEAD", signal }).catch(() =>
      throwIfCancelled(signal),
    );
    return !(response?.ok || response?.status === 404) || this.versionOf(response) === version;
  }

  private async fetchFile(fileName: string, url: URL, opened?: Response): Promise<CachedFile> {
    const response = opened ?? (await request(this.name, url, { signal: this.context.signal }));
    const version = this.versionOf(response);
    if (response.ok && version !== ABSENT)
      return { content: await download(this.name, fileName, response, this.context), version };
    await response.body?.cancel();
    if (version === ABSENT || version === NOT_FOUND) return { content: undefined, version };
    if (this.kind === "hub" && [401, 403].includes(response.status)) throw this.notOnHub();
    throw networkError(this.name, `the server answered ${response.status} for ${fileName}`);
  }

  /** For a missing file, object stores answer 403, and the servers of single-page apps give their HTML page. */
  private versionOf({ ok, status, headers }: Response): string {
    const isSoft404 = status === 403 || (ok && headers.get("content-type")?.startsWith("text/html"));
    if (status === 404 && this.kind === "hub" && !isConfirmedAbsent(headers)) return NOT_FOUND;
    if (status === 404 || (this.kind === "folder" && isSoft404)) return ABSENT;
    return headers.get("last-modified") ?? headers.get("etag") ?? "";
  }

  private notOnHub(): OssicleError {
    return new OssicleError(
      "MODEL_NOT_FOUND",
      `The hub has no open model named "${this.name}". Check the name; for a folder on this site, write "./${this.name}".`,
    );
  }
}
