import { noFileSystem } from "../../core/files.browser.js";
import type { Audio } from "../../media/sources/open-source.js";
import type { Span } from "../../text/transcript.js";

interface Example {
  readonly path: string;
  readonly text: string;
  readonly part?: Span;
}

export async function readDataset(location: string | URL, _encoding?: string): Promise<{ examples: Example[] }> {
  throw noFileSystem(`read the dataset ${location}`);
}

export class PartReader implements Disposable {
  constructor(readonly options: { channel?: number; signal?: AbortSignal }) {}

  async read({ path }: Example): Promise<Audio | undefined> {
    throw noFileSystem(`read ${path}`);
  }

  [Symbol.dispose](): void {}
}
