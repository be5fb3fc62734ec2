import { createHash } from "node:crypto";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { TINY_MODEL } from "./files.ts";

export const COMMIT = "c0ffee".padEnd(40, "0");
export const sha256 = (bytes) => createHash("sha256").update(bytes).digest("hex");

export async function listen(handle) {
  const server = createServer(handle).listen(0, "127.0.0.1");
  await once(server, "listening");
  const close = () => server.close().closeAllConnections();
  onTestFinished(close);
  return { url: `http://127.0.0.1:${server.address().port}`, close, server };
}

/** Serves folders by name the way the hub does: the weights come from a second host, by redirect. */
export async function startHub({
  models = { "test/tiny": TINY_MODEL },
  revision = "main",
  token,
  knowsRanges = true,
  interfere,
  sendWeights = (response, bytes) => response.end(bytes),
} = {}) {
  const requests = [];
  const storage = await listen((request, response) => {
    const weights = readFileSync(join(models[request.url.slice(1)], "model.safetensors"));
    const { authorization, range } = request.headers;
    requests.push({ host: "storage", authorization, range });
    const start = knowsRanges ? Number(/^bytes=(\d+)-$/.exec(range)?.[1] ?? 0) : 0;
    if (start > 0) {
      response.statusCode = 206;
      response.setHeader("content-range", `bytes ${start}-${weights.length - 1}/${weights.length}`);
    }
    sendWeights(response.setHeader("content-length", weights.length - start), weights.subarray(start));
  });
  const hub = await listen((request, response) => {
    const { authorization } = request.headers;
    requests.push({ host: "hub", authorization });
    if (interfere?.(response, requests.length, request)) return;
    const [, model, name] = new RegExp(`^/(.+)/resolve/(?:${revision}|${COMMIT})/(.+)$`).exec(request.url) ?? [];
    if (!models[model] || (token && authorization !== `Bearer ${token}`)) return response.writeHead(401).end();
    response.setHeader("x-repo-commit", COMMIT);
    if (!existsSync(join(models[model], name)))
      return response.writeHead(404, { "x-error-code": "EntryNotFound" }).end();
    const bytes = readFileSync(join(models[model], name));
    if (name !== "model.safetensors") {
      return response
        .writeHead(200, { etag: `"${sha256(bytes).slice(0, 40)}"`, "content-length": bytes.length })
        .end(bytes);
    }
    const headers = {
      location: `${storage.url}/${model}`,
      "x-linked-etag": `"${sha256(bytes)}"`,
      "x-linked-size": bytes.length,
    };
    return response.writeHead(302, headers).end();
  });
  return { ...hub, requests };
}
