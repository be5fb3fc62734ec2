import { OssicleError } from "./errors.js";

/** `action` completes "Cannot ...". */
export function noFileSystem(action: string): OssicleError {
  return new OssicleError("FILE_ACCESS", `Cannot ${action}: a browser has no file system. Do this in Node.`);
}

export function pathOf(location: string | URL): string {
  throw noFileSystem(`use ${location}`);
}

/** What would be a path in Node is an address, relative to the page. */
export function addressOf(location: string | URL): URL {
  try {
    return new URL(location, globalThis.document?.baseURI ?? self.location.href);
  } catch (cause) {
    throw new OssicleError("INVALID_ARGUMENT", `"${location}" is not a valid URL.`, { cause });
  }
}
