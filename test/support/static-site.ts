import { once } from "node:events";
import { createReadStream, readFileSync, statSync } from "node:fs";
import { createServer } from "node:http";
import { extname, join } from "node:path";
import { loadModel } from "ossicle";
import { cacheFolder } from "../../dist/checkpoint/hub/settings.node.js";

const ISOLATION = { "cross-origin-opener-policy": "same-origin", "cross-origin-embedder-policy": "require-corp" };
const TYPES = {
  ".html": "text/html",
  ".css": "text/css",
  ".js": "text/javascript",
  ".mjs": "text/javascript",
  ".svg": "image/svg+xml",
  ".wasm": "application/wasm",
};

/**
 * Serves folders by the start of their URL, the first that fits. `intercept` may answer a request instead, and says
 * whether it did.
 */
export async function serveFolders(folders, { isolated = false } = {}) {
  const site = { url: "", requests: [], intercept: undefined, close: () => server.close().closeAllConnections() };
  const server = createServer((request, response) => {
    const { pathname } = new URL(request.url, site.url);
    site.requests.push(`${request.method} ${pathname}`);
    response.setHeaders(new Headers({ "access-control-allow-origin": "*", ...(isolated && ISOLATION) }));
    if (site.intercept?.(request, response)) return;
    const start = Object.keys(folders).find((each) => pathname.startsWith(each));
    const path = start && join(folders[start], pathname.slice(start.length) || "index.html");
    const stats = path && statSync(path, { throwIfNoEntry: false });
    const asHub = { "x-error-code": "EntryNotFound", "access-control-expose-headers": "x-error-code" };
    if (!stats?.isFile?.()) return response.writeHead(404, asHub).end();
    response.writeHead(200, {
      "content-type": TYPES[extname(path)] ?? "application/octet-stream",
      "content-length": stats.size,
      "last-modified": stats.mtime.toUTCString(),
    });
    return request.method === "HEAD" ? response.end() : createReadStream(path).pipe(response);
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  site.url = `http://127.0.0.1:${server.address().port}`;
  return site;
}

/** The folder of a hub model's files in Node's cache, where they are downloaded first if need be. */
export async function cachedModel(name) {
  (await loadModel(name)).dispose();
  const folder = join(cacheFolder(), `models--${name.replace("/", "--")}`);
  return join(folder, "snapshots", readFileSync(join(folder, "refs", "main"), "utf8").trim());
}
