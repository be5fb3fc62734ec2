import { OssicleError } from "../../core/errors.js";
import type { TaskContext } from "../../core/task-context.js";
import { type Repository, type StoredFile, Unreachable } from "../repository.js";
import { HubCache } from "./cache.node.js";
import { download, lookUp, type RemoteFile, readRange } from "./client.node.js";
import { splitHubName } from "./name.js";
import { cacheFolder, isOffline } from "./settings.node.js";

/** A model on the hub, through the cache. It is pinned to the commit first cached, so results are reproducible. */
export class HubRepository implements Repository {
  private readonly model: string;
  private readonly revision: string;
  private readonly cache: HubCache;
  private readonly remoteFiles = new Map<string, RemoteFile | undefined>();
  private commit: string | undefined;
  private hasFiles = false;
  /** Once set, later look-ups fail at once with this error. */
  private unreachable: Unreachable | undefined;

  constructor(
    readonly name: string,
    private readonly context: TaskContext,
  ) {
    ({ name: this.model, revision: this.revision } = splitHubName(name));
    this.cache = new HubCache(this.model);
  }

  async identify(): Promise<string> {
    await this.cache.removePartialFiles();
    // The first file resolves the revision to a commit.
    await this.find("config.json");
    return `${this.cache.folder}@${this.commit}`;
  }

  find(fileName: string): Promise<StoredFile | undefined> {
    return this.cachedOr(fileName, async (remote) => {
      const commit = this.commit ?? remote.commit;
      await this.cache.add(commit, fileName, remote.etag, (path) => download(remote, path, this.context));
      if (!this.commit) await this.cache.setCommit(this.revision, commit);
      this.commit = commit;
      return this.cache.find(commit, fileName);
    });
  }

  preview(fileName: string): Promise<StoredFile | undefined> {
    return this.cachedOr(fileName, async (remote) => ({
      name: `${fileName} of ${this.name}`,
      size: remote.size ?? 0,
      remedy: "Choose another model or revision",
      read: (target, position) => readRange(remote, target, position, this.context.signal),
    }));
  }

  async isCached(fileName: string): Promise<boolean> {
    return (await this.cached(fileName)) !== undefined;
  }

  /** Commits are immutable. */
  async hasChanged(): Promise<boolean> {
    return false;
  }

  missingFileError(fileName: string): OssicleError {
    const check = this.name === this.model ? "the name" : "the name and the revision";
    const problem = this.hasFiles
      ? `${this.name} has no ${fileName}`
      : `Found no folder and no model named "${this.name}". Check ${check}`;
    return new OssicleError("MODEL_NOT_FOUND", `${problem}.`);
  }

  private async cached(fileName: string): Promise<StoredFile | undefined> {
    this.commit ??= await this.cache.commitOf(this.revision);
    return this.commit ? this.cache.find(this.commit, fileName) : undefined;
  }

  private async cachedOr(
    fileName: string,
    fromHub: (remote: RemoteFile) => Promise<StoredFile | undefined>,
  ): Promise<StoredFile | undefined> {
    const cached = await this.cached(fileName);
    if (!cached && this.commit && this.cache.isKnownAbsent(this.commit, fileName)) return undefined;
    if (!cached && !this.remoteFiles.has(fileName)) this.remoteFiles.set(fileName, await this.lookUp(fileName));
    const remote = this.remoteFiles.get(fileName);
    this.hasFiles ||= Boolean(cached ?? remote);
    return cached ?? (remote && fromHub(remote));
  }

  private async lookUp(fileName: string): Promise<RemoteFile | undefined> {
    if (isOffline()) {
      const problem = `The cache (${cacheFolder()}) lacks ${fileName} of ${this.name}`;
      throw new Unreachable("NETWORK", `${problem}, and HF_HUB_OFFLINE or TRANSFORMERS_OFFLINE is set. Unset it once.`);
    }
    if (this.unreachable) throw this.unreachable;
    const ask = (): ReturnType<typeof lookUp> =>
      lookUp(this.model, this.commit ?? this.revision, fileName, this.context).catch((error) => {
        if (error instanceof Unreachable) this.unreachable = error;
        throw error;
      });
    // An unconfirmed 404 is retried once: skipping a config file by mistake would silently change the result.
    const answer = await ask().then((first) => (first === "not found" ? ask() : first));
    if (answer === "absent" && this.commit) await this.cache.markAbsent(this.commit, fileName);
    return typeof answer === "string" ? undefined : answer;
  }
}
