import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { basename } from "node:path";
import { createInterface } from "node:readline";
import OpenAI from "openai";
import { OpenAIRealtimeWS } from "openai/realtime/ws";
import { projectPath } from "./files.ts";

/** Starts a program, and waits for a line of its output that matches. `exited` gives its status. */
export async function startProgram([program, ...options], ready, settings = {}) {
  const child = spawn(program, options, { ...settings, env: { ...process.env, ...settings.env } });
  const [lines, exited] = [[], once(child, "close").then(([status]) => status)];
  const match = await new Promise((resolve, reject) => {
    for (const stream of [child.stdout, child.stderr])
      createInterface(stream).on("line", (line) => lines.push(line) && ready.test(line) && resolve(ready.exec(line)));
    exited.then(() => reject(new Error(`${program} ended: ${lines.join("\n")}`)), reject);
  });
  const stop = (signal = "SIGKILL") => {
    child.kill(signal);
    return exited;
  };
  return { child, lines, exited, match, stop };
}

/** `ossicle serve` on a free port. */
export async function startServer(options, { env, apiKey = "unused" } = {}) {
  const command = [process.execPath, projectPath("dist/cli/main.js"), "serve", "--port", "0", ...options];
  const program = await startProgram(command, /^Listening on (\S+)\/v1/, { env });
  const url = program.match[1];
  const metrics = async () =>
    (await fetch(`${url}/metrics`, { headers: { authorization: `Bearer ${apiKey}` } })).text();
  return {
    ...program,
    url,
    client: new OpenAI({ baseURL: `${url}/v1`, apiKey, maxRetries: 0 }),
    metrics,
    metric: async (name) =>
      Number(
        (await metrics())
          .split("\n")
          .find((line) => line.startsWith(`${name} `))
          ?.slice(name.length),
      ),
  };
}

export const fileOf = (path) => new File([readFileSync(path)], basename(path));

export function formOf(fields) {
  const form = new FormData();
  for (const [name, value] of Object.entries(fields)) form.append(name, value);
  return form;
}

/** A form's bytes and content type. */
export async function encodedForm(fields) {
  const encoded = new Response(formOf(fields));
  return { type: encoded.headers.get("content-type"), body: Buffer.from(await encoded.arrayBuffer()) };
}

/** Sends the headers of an upload and its first `count` bytes. `answer` is all that comes back. */
export function partialUpload(url, { type, body }, count) {
  const { host, hostname, port } = new URL(url);
  const socket = connect(Number(port), hostname).on("error", () => {});
  const headers = [`host: ${host}`, `content-type: ${type}`, `content-length: ${body.length}`, "connection: close"];
  socket.write(`POST /v1/audio/transcriptions HTTP/1.1\r\n${headers.join("\r\n")}\r\n\r\n`);
  socket.write(body.subarray(0, count));
  const pieces = [];
  socket.on("data", (piece) => pieces.push(piece));
  return { socket, answer: new Promise((resolve) => socket.on("close", () => resolve(pieces.join("")))) };
}

/** A session of the official client. That always asks for TLS, so without a `ca` it is given a plain connection. */
export function openRealtime(client, { Client = OpenAIRealtimeWS, model = "gpt-realtime", ...options } = {}) {
  const createConnection = ({ host, port }) => connect(Number(port), host);
  const realtime = new Client({ model, options: options.ca ? options : { createConnection, ...options } }, client);
  const [events, errors] = [[], []];
  realtime.on("event", (event) => events.push(event)).on("error", (error) => errors.push(error));
  const ofType = (suffix) => events.filter(({ type }) => type.endsWith(suffix));
  const closed = new Promise((resolve) => realtime.socket.on("close", resolve));
  return {
    realtime,
    events,
    errors,
    ofType,
    closed,
    /** Resolves with the `count`th event whose type has this ending. */
    async next(suffix, count = 1) {
      while (ofType(suffix).length < count) {
        const arrived = new Promise((resolve) => realtime.once("event", resolve));
        if (typeof (await Promise.race([arrived, closed])) === "number" && ofType(suffix).length < count)
          throw new Error(`Closed before ${suffix}: ${errors.join()}`);
      }
      return ofType(suffix)[count - 1];
    },
    append(bytes, size = 4801) {
      for (let start = 0; start < bytes.length; start += size)
        realtime.send({ type: "input_audio_buffer.append", audio: bytes.toString("base64", start, start + size) });
    },
  };
}

export async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await new Promise((resolve) => server.close(resolve));
  return port;
}

/** Mono samples as 16-bit PCM. */
export const pcmOf = (samples) => Buffer.from(Int16Array.from(samples, (sample) => Math.round(32_767 * sample)).buffer);
