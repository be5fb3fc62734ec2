import { networkError, OssicleError } from "../../core/errors.js";
import { type TaskContext, throwIfCancelled } from "../../core/task-context.js";
import { blobFile } from "../local-file.browser.js";
import type { Repository, StoredFile } from "../repository.js";
import { type Copy, dropCopy, findCopy, keepCopy } from "./cache.browser.js";
import { download, readPart, request } from "./client.browser.js";
import { isConfirmedAbsent } from "./name.js";

/** In place of a version. What a hub has only not found is asked for again. */
const [ABSENT, NOT_FOUND] = ["absent", "not found"];
/** A smaller file is not worth a second request. */
const MIN_PREVIEWED_BYTES = 5e8;

/**
 * A model's files under one URL, through the cache. A hub model stays as it was first cached, so results do not shift.
 * A folder is its site's own, and a file that changes there is downloaded again.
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

  /** `response` is one for that file that has not been read. */
  async find(fileName: string, response?: Response): Promise<StoredFile | undefined> {
    const { url, key } = this.locate(fileName);
    let copy = await findCopy(key);
    if (!copy || !(await this.isCurrent(fileName, copy.version))) {
      copy = await this.fetchCopy(fileName, url, response);
      // A file of settings that was taken for absent would change the result unseen.
      if (copy.version === NOT_FOUND) copy = await this.fetchCopy(fileName, url);
      // A mistyped name leaves nothing behind.
      if (copy.content || (this.hasFiles && copy.version !== NOT_FOUND)) await keepCopy(key, copy);
    }
    this.versions.set(fileName, copy.version);
    if (!copy.content) return undefined;
    this.hasFiles = true;
    const remedy = "Load the model again to download it afresh";
    return { ...blobFile(key, copy.content, remedy), forget: () => void dropCopy(key) };
  }

  async preview(fileName: string): Promise<StoredFile | undefined> {
    const [{ url, key }, { signal }] = [this.locate(fileName), this.context];
    if (await findCopy(key)) return this.find(fileName);
    const response = await request(this.name, url, { signal });
    const size = Number(response.headers.get("content-length"));
    if (!response.ok || size < MIN_PREVIEWED_BYTES) return this.find(fileName, response);
    await response.body?.cancel();
    return {
      name: key,
      size,
      remedy: "Choose another model",
      read: (target, position) => readPart(this.name, url, target, position, signal),
    };
  }

  async hasChanged(): Promise<boolean> {
    // The task that loaded the model may have been cancelled since.
    const checks = Array.from(this.versions, ([fileName, version]) => this.isCurrent(fileName, version, {}));
    return (await Promise.all(checks)).includes(false);
  }

  lacks(fileName: string): OssicleError {
    if (this.kind === "hub" && !this.hasFiles) return this.notOnHub();
    return new OssicleError("MODEL_NOT_FOUND", `${this.name} has no ${fileName}.`);
  }

  /** The query string goes with each request, but is no part of a file's key: a signature in it would change. */
  private locate(fileName: string): { url: URL; key: string } {
    const key = new URL(encodeURIComponent(fileName), this.folder).href;
    return { url: new URL(key + this.folder.search), key };
  }

  /** A server that is out of reach or out of order has nothing newer. */
  private async isCurrent(fileName: string, version: string, { signal } = this.context): Promise<boolean> {
    if (this.kind === "hub") return true;
    const response = await request(this.name, this.locate(fileName).url, { method: "HEAD", signal }).catch(() =>
      throwIfCancelled(signal),
    );
    return !(response?.ok || response?.status === 404) || this.versionOf(response) === version;
  }

  private async fetchCopy(fileName: string, url: URL, opened?: Response): Promise<Copy> {
    const response = opened ?? (await request(this.name, url, { signal: this.context.signal }));
    const version = this.versionOf(response);
    if (response.ok && version !== ABSENT)
      return { content: await download(this.name, fileName, response, this.context), version };
    await response.body?.cancel();
    if (version === ABSENT || version === NOT_FOUND) return { content: undefined, version };
    if (this.kind === "hub" && [401, 403].includes(response.status)) throw this.notOnHub();
    throw networkError(this.name, `the server answered ${response.status} for ${fileName}`);
  }

  /** For a file that they lack, object stores answer 403, and the servers of single-page sites give their page. */
  private versionOf({ ok, status, headers }: Response): string {
    const isDisguised = status === 403 || (ok && headers.get("content-type")?.startsWith("text/html"));
    if (status === 404 && this.kind === "hub" && !isConfirmedAbsent(headers)) return NOT_FOUND;
    if (status === 404 || (this.kind === "folder" && isDisguised)) return ABSENT;
    return headers.get("last-modified") ?? headers.get("etag") ?? "";
  }

  private notOnHub(): OssicleError {
    return new OssicleError(
      "MODEL_NOT_FOUND",
      `The hub has no open model named "${this.name}". Check the name; for a folder on this site, write "./${this.name}".`,
    );
  }
}
