import { OssicleError } from "../../core/errors.js";
import { type Supervision, throwIfCancelled } from "../../core/supervision.js";
import { blobFile } from "../local-file.browser.js";
import type { Repository, StoredFile } from "../repository.js";
import { type Copy, dropCopy, findCopy, keepCopy } from "./cache.browser.js";
import { download, request } from "./client.browser.js";
import { networkError } from "./network-error.js";

const ABSENT = "absent";

/**
 * A model's files under one URL, through the cache. A hub model stays as it was first cached, so results do not shift.
 * A folder is its site's own, and a file that changes there is downloaded again.
 */
export class WebRepository implements Repository {
  private hasFiles = false;

  constructor(
    readonly name: string,
    private readonly folder: URL,
    private readonly kind: "hub" | "folder",
    private readonly supervision: Supervision,
  ) {}

  async find(fileName: string): Promise<StoredFile | undefined> {
    const url = new URL(encodeURIComponent(fileName), this.folder);
    // The query string goes with each request, but is no part of a file's name: a signature in it would change.
    const key = url.href;
    url.search = this.folder.search;
    let copy = await findCopy(key);
    if (!copy || !(await this.isCurrent(copy, url))) {
      copy = await this.fetchCopy(fileName, url);
      // A mistyped name leaves nothing behind.
      if (copy.content || this.hasFiles) await keepCopy(key, copy);
    }
    if (!copy.content) return undefined;
    this.hasFiles = true;
    const remedy = "Load the model again to download it afresh";
    return { ...blobFile(key, copy.content, remedy), forget: () => void dropCopy(key) };
  }

  lacks(fileName: string): OssicleError {
    if (this.kind === "hub" && !this.hasFiles) return this.notOnHub();
    return new OssicleError("MODEL_NOT_FOUND", `${this.name} has no ${fileName}.`);
  }

  /** A server that is out of reach or out of order has nothing newer. */
  private async isCurrent({ version }: Copy, url: URL): Promise<boolean> {
    if (this.kind === "hub") return true;
    const { signal } = this.supervision;
    const response = await request(this.name, url, "HEAD", signal).catch(() => throwIfCancelled(signal));
    return !response?.ok || this.versionOf(response) === version;
  }

  private async fetchCopy(fileName: string, url: URL): Promise<Copy> {
    const response = await request(this.name, url, "GET", this.supervision.signal);
    const version = this.versionOf(response);
    if (response.ok && version !== ABSENT)
      return { content: await download(this.name, fileName, response, this.supervision), version };
    await response.body?.cancel();
    if (version === ABSENT) return { content: undefined, version };
    if (this.kind === "hub" && [401, 403].includes(response.status)) throw this.notOnHub();
    throw networkError(this.name, `the server answered ${response.status} for ${fileName}`);
  }

  /** For a file that they lack, object stores answer 403, and the servers of single-page sites give their page. */
  private versionOf({ ok, status, headers }: Response): string {
    const isDisguised = status === 403 || (ok && headers.get("content-type")?.startsWith("text/html"));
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
