/** The examples for nginx and BullMQ, on the real programs, with a process killed midway. */
import { execFileSync } from "node:child_process";
import { chmodSync, cpSync, existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Queue } from "bullmq";
import OpenAI from "openai";
import { transcribe } from "ossicle";
import { readAudio } from "ossicle/audio";
import { expect, onTestFinished, test } from "vitest";
import { node } from "../support/command.ts";
import { dataPath, projectPath, readJson, SAMPLE, temporaryFolder } from "../support/files.ts";
import { textOfRequest } from "../support/load.ts";
import { freePort, openRealtime, pcmOf, startProgram, startServer } from "../support/server.ts";

const MODEL = "openai/whisper-tiny";
const NAMES = readdirSync(dataPath("librispeech")).filter((name, index) => name.endsWith(".flac") && index % 10 === 0);
const PATHS = NAMES.map((name) => dataPath(`librispeech/${name}`));
const expected = [];
for (const path of PATHS) expected.push((await transcribe(path, { model: MODEL })).text);
const SOON = { timeout: 120_000, interval: 20 };

async function started(starting, signal) {
  const program = await starting;
  onTestFinished(() => program.stop(signal));
  return program;
}

/** The example's configuration, on free ports and with TLS, which the Realtime client needs. */
async function startNginx(servers) {
  const [folder, port] = [temporaryFolder(), await freePort()];
  const certificate = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=test -addext";
  execFileSync("openssl", [...certificate.split(" "), "subjectAltName=IP:127.0.0.1"], { cwd: folder, stdio: "ignore" });
  const securePort = await freePort();
  const tls = `listen 127.0.0.1:${securePort} ssl; ssl_certificate cert.pem; ssl_certificate_key key.pem;`;
  const config = readFileSync(projectPath("examples/nginx.conf"), "utf8")
    .replace(/:8000;/, `:${port}; ${tls} client_body_temp_path bodies;`)
    .replaceAll(/:800([12]) /g, (_, number) => `:${new URL(servers[number - 1].url).port} `);
  writeFileSync(join(folder, "nginx.conf"), config);
  chmodSync(folder, 0o755);
  const command = ["nginx", "-p", folder, "-c", "nginx.conf", "-g", "daemon off; error_log stderr notice;"];
  await started(startProgram(command, /start worker process \d/), "SIGTERM");
  return { port, securePort, ca: readFileSync(join(folder, "cert.pem")) };
}

test("two servers behind nginx answer every request and a session, though one is killed", async () => {
  const options = ["--model", MODEL, "--threads", "1", "--api-key", "key"];
  const servers = await Promise.all([0, 1].map(() => started(startServer(options, { apiKey: "key" }))));
  const { port, securePort, ca } = await startNginx(servers);
  // Without retries, so it is nginx that sends a request again.
  const client = new OpenAI({ baseURL: `http://127.0.0.1:${port}/v1`, apiKey: "key", maxRetries: 0 });
  const texts = Promise.all(PATHS.map((path) => textOfRequest(client, path)));
  await expect.poll(() => servers[0].metric("ossicle_requests_in_progress"), SOON).toBeGreaterThan(3);
  await servers[0].stop();
  expect(await texts).toEqual(expected);

  const secure = client.withOptions({ baseURL: `https://127.0.0.1:${securePort}/v1` });
  const { append, next, realtime } = openRealtime(secure, { ca });
  await next("session.created");
  append(pcmOf((await readAudio(SAMPLE, { sampleRate: 24_000 })).samples));
  expect((await next("completed")).transcript).toMatch(/every sound we hear/);
  realtime.close();
});

test("two workers on Redis finish a corpus, though one is killed, and a bad file fails alone", async () => {
  const [folder, port] = [temporaryFolder(), await freePort()];
  await started(
    startProgram(
      ["redis-server", "--port", port, "--bind", "127.0.0.1", "--save", "", "--dir", folder],
      /Ready to accept/,
    ),
  );
  for (const [index, name] of NAMES.entries()) cpSync(PATHS[index], join(folder, name));
  writeFileSync(join(folder, "bad.wav"), "RIFF");
  const env = { REDIS_URL: `redis://127.0.0.1:${port}` };
  const example = (name) => [
    "--import",
    projectPath("node_modules/tsx/dist/loader.mjs"),
    projectPath(`examples/${name}.ts`),
  ];
  for (const _ of [0, 1]) {
    const { stdout, stderr } = await node([...example("queue-add"), "out", "bad.wav", ...NAMES], { cwd: folder, env });
    expect(stdout, stderr).toContain(`waiting: ${NAMES.length + 1}`);
  }

  const command = [process.execPath, ...example("queue-worker"), MODEL];
  const [killed, survivor] = await Promise.all(
    [0, 1].map(() => started(startProgram(command, /^started .*flac/, { env }))),
  );
  const count = (word) => killed.lines.filter((line) => line.startsWith(word) && line.endsWith("flac")).length;
  await expect.poll(() => count("finished") > 0 && count("started") > count("finished"), SOON).toBe(true);
  await killed.stop();

  const queue = new Queue("transcribe", { connection: { url: env.REDIS_URL } });
  await expect.poll(() => queue.getCompletedCount(), { ...SOON, interval: 200 }).toBe(NAMES.length);
  const failures = [...killed.lines, ...survivor.lines].filter((line) => line.startsWith("failed"));
  expect(failures).toEqual([expect.stringMatching(/^failed bad.wav: Cannot read/)]);
  await queue.close();
  expect(NAMES.map((name) => readJson(join(folder, "out", `${name}.json`)).text)).toEqual(expected);
  expect(existsSync(join(folder, "out", "bad.wav.json"))).toBe(false);
  expect(await survivor.stop("SIGTERM")).toBe(0);
});
