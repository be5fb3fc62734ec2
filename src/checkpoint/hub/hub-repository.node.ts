import { OssicleError } from "../../core/errors.js";
import type { Supervision } from "../../core/supervision.js";
import type { Repository, StoredFile } from "../repository.js";
import { ModelCache } from "./cache.node.js";
import { download, lookUp, type RemoteFile } from "./client.node.js";
import { HubUnreachable } from "./request.node.js";
import { cacheFolder, isOffline } from "./settings.node.js";

/** A model on the hub, through the cache. It stays at the commit that was first cached, so results do not shift. */
export class HubRepository implements Repository {
  private readonly cache: ModelCache;
  private commit: string | undefined;
  /** Why the hub is not being asked. A file that is not cached then counts as absent, as it does in Python. */
  private unreachable: OssicleError | undefined;

  constructor(
    readonly name: string,
    private readonly supervision: Supervision,
  ) {
    this.cache = new ModelCache(name);
    if (!isOffline()) return;
    const message = `${name} is not wholly in the cache (${cacheFolder()}), and HF_HUB_OFFLINE is set. Unset it once.`;
    this.unreachable = new OssicleError("NETWORK", message);
  }

  async find(fileName: string): Promise<StoredFile | undefined> {
    const { cache } = this;
    this.commit ??= await cache.commit();
    const cached = this.commit && (await cache.find(this.commit, fileName));
    if (cached) return cached;
    if (this.unreachable || (this.commit && cache.isKnownAbsent(this.commit, fileName))) return undefined;

    const remote = await this.lookUp(fileName);
    if (!remote) return undefined;
    const commit = this.commit ?? remote.commit;
    await cache.add(commit, fileName, remote.etag, (path) => download(remote, path, this.supervision));
    if (!this.commit) await cache.setCommit(commit);
    this.commit = commit;
    return cache.find(commit, fileName);
  }

  lacks(fileName: string): OssicleError {
    const problem = this.commit
      ? `${this.name} has no ${fileName}`
      : `Found no folder and no model named "${this.name}". Check the name`;
    return this.unreachable ?? new OssicleError("MODEL_NOT_FOUND", `${problem}.`);
  }

  private async lookUp(fileName: string): Promise<RemoteFile | undefined> {
    try {
      const remote = await lookUp(this.name, this.commit ?? "main", fileName, this.supervision);
      if (!remote && this.commit) await this.cache.markAbsent(this.commit, fileName);
      return remote;
    } catch (error) {
      if (!(error instanceof HubUnreachable)) throw error;
      this.unreachable = error;
      return undefined;
    }
  }
}
