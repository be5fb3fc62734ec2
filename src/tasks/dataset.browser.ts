import { noFileSystem } from "../core/files.browser.js";

export async function readDataset(location: string | URL): Promise<{ examples: { path: string; text: string }[] }> {
  throw noFileSystem(`read the dataset ${location}`);
}
