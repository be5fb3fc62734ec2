/** The packed library in a Vite project that has no configuration, in Chromium. */
import { execFileSync } from "node:child_process";
import { cpSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { align, transcribe } from "ossicle";
import { readAudio } from "ossicle/audio";
import { build, createServer, preview } from "vite";
import { afterAll, describe, expect, onTestFinished, test } from "vitest";
import { expectClose } from "../support/check.ts";
import { launchChromium, openPage } from "../support/chromium.ts";
import { alteredModel, ffmpeg, fixture, projectPath, SAMPLE, TINY_MODEL, temporaryFolder } from "../support/files.ts";
import { serveFolders } from "../support/static-site.ts";

const ENTRIES = ["tensor", "nn", "ctc", "audio", "sequence"];
const MAIN = `import * as tasks from "ossicle";
${ENTRIES.map((entry) => `import * as ${entry} from "ossicle/${entry}";`).join("\n")}
window.lib = Object.assign({}, tasks, ${ENTRIES.join(", ")});`;

const root = mkdtempSync(join(tmpdir(), "ossicle-"));
const npm = (...options) => execFileSync("npm", [...options, "--ignore-scripts", "--silent"], { cwd: root });
npm("pack", projectPath("."));
const [tarball] = readdirSync(root);
writeFileSync(join(root, "package.json"), '{ "type": "module" }');
npm("install", "--prefer-offline", "--no-audit", `./${tarball}`);
writeFileSync(join(root, "index.html"), '<script type="module" src="/main.js"></script>');
writeFileSync(join(root, "main.js"), MAIN);
const FILES = {
  tiny: TINY_MODEL,
  whisper: fixture("whisper"),
  parakeet: fixture("parakeet-tdt"),
  audio: fixture("audio"),
  samples: projectPath("samples"),
};
for (const [name, folder] of Object.entries(FILES)) cpSync(folder, join(root, "public", name), { recursive: true });

const [config, address] = [
  { root, logLevel: "error" },
  { host: "127.0.0.1", port: 0 },
];
await build(config);
const previewing = await preview({ ...config, preview: address });
const developing = await (await createServer({ ...config, server: address })).listen();
const isolated = await serveFolders({ "/": join(root, "dist") }, { isolated: true });
const browser = await launchChromium();
afterAll(async () => {
  await Promise.all([browser, previewing, developing, isolated].map((each) => each.close()));
  rmSync(root, { recursive: true });
});

async function open(url = isolated.url) {
  const { page, context, errors } = await openPage(browser, url);
  onTestFinished(async () => {
    await context.close();
    expect(errors).toEqual([]);
  });
  await page.waitForFunction(() => window.lib);
  return page;
}

async function serveFolder(folder) {
  const site = await serveFolders({ "/": folder });
  onTestFinished(site.close);
  return site;
}

/** "loaded", or the code and the message of the failure. */
const load = (page, model) =>
  page.evaluate(
    (name) =>
      lib.loadModel(name).then(
        () => "loaded",
        ({ code, message }) => `${code} ${message}`,
      ),
    model,
  );
const downloadsOfWeights = ({ requests }) => requests.filter((each) => each === "GET /model.safetensors").length;

describe.each([
  ["vite dev", developing.resolvedUrls.local[0], false],
  ["vite build", previewing.resolvedUrls.local[0], false],
  ["vite build, isolated", isolated.url, true],
])("%s", (_, url, isIsolated) => {
  test("the tasks give what they give in Node, and no tensor is made on the page's thread", async () => {
    const [page, text] = [await open(url), "Es waren 21 Öfen."];
    const results = await page.evaluate(async (text) => {
      const audio = "samples/welcome.flac";
      return {
        ctc: (await lib.transcribe(audio, { model: "./tiny", lm: "samples/words.arpa" })).text,
        whisper: (await lib.transcribe(audio, { model: "/whisper/", language: "en", fallback: false })).text,
        parakeet: (await lib.transcribe(audio, { model: "/parakeet/", language: "en" })).text,
        aligned: (await lib.align(audio, text, { model: "./tiny", language: "de" })).segments[0].words,
        pageBytes: lib.memory().peakBytes,
      };
    }, text);
    expect(results).toEqual({
      ctc: (await transcribe(SAMPLE, { model: TINY_MODEL, lm: projectPath("samples/words.arpa") })).text,
      whisper: (await transcribe(SAMPLE, { model: FILES.whisper, language: "en", fallback: false })).text,
      parakeet: (await transcribe(SAMPLE, { model: FILES.parakeet, language: "en" })).text,
      aligned: (await align(SAMPLE, text, { model: TINY_MODEL, language: "de" })).segments[0].words,
      pageBytes: 0,
    });
  });

  test("a transcript names its model without the URL's query", async () => {
    const options = { model: "./tiny?token=secret" };
    const { model } = await (await open(url)).evaluate((each) => lib.transcribe("samples/welcome.flac", each), options);
    expect(model).toBe(new URL("tiny", url).href);
  });

  test("threads that are asked for are used only with isolation, and otherwise info says why", async () => {
    const page = await open(url);
    const { threads, whyOneThread } = await page.evaluate(() => {
      lib.setThreads(3);
      return lib.info();
    });
    expect([threads, whyOneThread]).toEqual(
      isIsolated ? [3, undefined] : [1, expect.stringMatching(/not cross-origin isolated.*Embedder-Policy/)],
    );
    // Tasks this long outlast the spinning, after which any other thread would wait.
    const sumOfProduct = () =>
      lib.scope(() =>
        lib
          .ones([512, 512])
          .matmul(lib.ones([512, 4096]))
          .sum()
          .item(),
      );
    for (let round = 0; round < 8; round++) expect(await page.evaluate(sumOfProduct)).toBe(2 ** 30);
    await expect.poll(() => page.workers().length, { timeout: 60_000 }).toBe(threads - 1);
  });

  test("every format decodes as it does in Node", async () => {
    const page = await open(url);
    for (const name of readdirSync(FILES.audio).filter((each) => each !== "aac.m4a")) {
      const samples = await page.evaluate(async (path) => [...(await lib.readAudio(path)).samples], `audio/${name}`);
      expectClose(samples, (await readAudio(join(FILES.audio, name))).samples, 0);
    }
  });
});

test("a File, bytes, a URL, a stream and samples give one transcript, and a channel can be chosen", async () => {
  const { results, right, absent } = await (await open()).evaluate(async () => {
    const url = new URL("audio/stereo.mp3", location.href);
    const blob = await (await fetch(url)).blob();
    const segmentsOf = async (audio, channel) =>
      (await lib.transcribe(audio, { model: "./tiny", channel, speechDetection: false })).segments;
    const sources = [new File([blob], "a.mp3"), await blob.bytes(), url, blob.stream(), await lib.readAudio(url)];
    return {
      results: await Promise.all(sources.map((source) => segmentsOf(source))),
      right: [await segmentsOf(blob, 1), await segmentsOf(await lib.readAudio(url, { channel: 1 }))],
      absent: await segmentsOf(blob, 2).catch(({ message }) => message),
    };
  });
  expect(results[0]).not.toEqual([]);
  expect(results).toEqual(results.map(() => results[0]));
  expect(right[0]).toEqual(right[1]);
  expect(absent).toMatch(/channel of the audio must be a whole number from 0 to 1/);
});

test("AAC goes through the browser's decoder, with no delay, as a file and as a stream", async () => {
  const folder = temporaryFolder();
  // More than is usually kept of a stream, with its index at the end.
  ffmpeg("-i", SAMPLE, "-ar", "48000", "-ac", "2", "-b:a", "320k", "-aac_coder", "fast", join(folder, "once.m4a"));
  ffmpeg("-stream_loop", "49", "-i", join(folder, "once.m4a"), "-c", "copy", join(folder, "a.m4a"));
  expect(statSync(join(folder, "a.m4a")).size).toBeGreaterThan(2 ** 22);
  const { samples } = await readAudio(SAMPLE);
  const decoded = await (await open()).evaluate(
    async ([url, length]) => {
      const sources = [await (await fetch(url)).blob(), url];
      const audios = await Promise.all(sources.map((source) => lib.readAudio(source, { sampleRate: 16_000 })));
      return audios.map((audio) => ({
        copies: audio.samples.length / length,
        start: [...audio.samples.slice(0, 32_000)],
      }));
    },
    [`${(await serveFolder(folder)).url}/a.m4a`, samples.length],
  );
  for (const { copies, start } of decoded) {
    expect(copies).toBeCloseTo(50, 0);
    const energy = (values) => values.reduce((total, value) => total + value ** 2, 0);
    // ffmpeg lowers a mono source by 3 dB in each of two channels.
    const errors = start.map((value, index) => value * Math.SQRT2 - samples[index]);
    expect(energy(errors) / energy(samples.subarray(0, start.length))).toBeLessThan(0.02);
  }
});

describe("the model cache", () => {
  test("a folder is downloaded once with progress, again when it changes, and not at all offline", async () => {
    const folder = alteredModel({});
    const [page, site] = [await open(), await serveFolder(folder)];
    const steps = await page.evaluate(async (url) => {
      const seen = [];
      await lib.loadModel(new URL(url), { onProgress: (step) => seen.push(step) });
      return seen;
    }, site.url);
    const { length } = readFileSync(join(folder, "model.safetensors"));
    expect(steps.at(-1)).toEqual({ stage: "download", file: "model.safetensors", done: length, total: length });

    await page.reload();
    expect([await load(page, site.url), downloadsOfWeights(site)]).toEqual(["loaded", 1]);
    utimesSync(join(folder, "model.safetensors"), 0, 0);
    expect([await load(page, site.url), downloadsOfWeights(site)]).toEqual(["loaded", 2]);
    site.close();
    expect(await load(page, site.url)).toBe("loaded");
  });

  const weights = readFileSync(join(TINY_MODEL, "model.safetensors"));
  const half = weights.subarray(0, weights.length / 2);
  test.each([
    ["an error", (response) => response.writeHead(503).end("Busy"), /^NETWORK .* answered 503/],
    [
      "a broken connection",
      (response) => response.writeHead(200, { "content-length": weights.length }).write(half, () => response.destroy()),
      /^NETWORK .*(broke off|cannot be reached)/,
    ],
    ["half a file", (response) => response.end(half), /^BAD_CHECKPOINT .* cut short/],
  ])("%s is reported and not kept", async (_, answer, failure) => {
    const [page, site] = [await open(), await serveFolder(TINY_MODEL)];
    site.intercept = ({ url }, response) => {
      if (url.endsWith(".safetensors")) answer(response);
      return response.headersSent;
    };
    expect(await load(page, site.url)).toMatch(failure);
    const isKept = async (url) => Boolean(await caches.match(url));
    await expect.poll(() => page.evaluate(isKept, `${site.url}/model.safetensors`), { timeout: 60_000 }).toBe(false);
    expect(await page.evaluate(isKept, `${site.url}/config.json`)).toBe(true);
    site.intercept = undefined;
    expect(await load(page, site.url)).toBe("loaded");
  });

  test("a model loads though there is no room to keep it", async () => {
    const [page, site] = [await open(), await serveFolder(TINY_MODEL)];
    const session = await page.context().newCDPSession(page);
    await session.send("Storage.overrideQuotaForOrigin", { origin: isolated.url, quotaSize: 1 });
    expect([await load(page, site.url), await load(page, site.url)]).toEqual(["loaded", "loaded"]);
    expect(downloadsOfWeights(site)).toBe(2);
  });
});

test("what a browser cannot do or find is a clear error", async () => {
  const page = await open(previewing.resolvedUrls.local[0]);
  const failures = await page.evaluate(() => {
    delete Navigator.prototype.gpu;
    const attempts = [
      lib.finetune("clips/", { output: "tuned/" }),
      lib.evaluate("clips/"),
      lib.saveSafetensors({}, "a.safetensors"),
      lib.initGpu(),
      lib.loadModel("./absent"),
      lib.loadModel("file:///models/tiny"),
      lib.loadModel("owner/model"),
      lib.transcribe(new Blob(["not audio"])),
    ];
    return Promise.all(attempts.map((attempt) => attempt.catch(({ code, message }) => `${code} ${message}`)));
  });
  expect(failures).toEqual(
    [
      /^FILE_ACCESS Cannot use clips\/: a browser has no file system/,
      /^FILE_ACCESS Cannot read the dataset clips\/: a browser has no file system/,
      /^FILE_ACCESS Cannot write a.safetensors: a browser has no file system/,
      /^GPU_UNAVAILABLE This browser has no WebGPU/,
      /^MODEL_NOT_FOUND .*\/absent\/ has no config.json/,
      /^MODEL_NOT_FOUND .* neither a hub name/,
      /^NETWORK .*huggingface.co cannot be reached/,
      /^BAD_AUDIO/,
    ].map((pattern) => expect.stringMatching(pattern)),
  );
});

test("as in Safari, nothing needs Symbol.dispose or iteration over a stream", async () => {
  // The real Symbol's properties cannot be deleted, so each script starts by putting a lesser one in its place.
  const lessen = `if (!globalThis.isLesser) {
    const [real, { dispose, asyncDispose, ...others }] = [Symbol, Object.getOwnPropertyDescriptors(Symbol)];
    globalThis.Symbol = Object.defineProperties((name) => real(name), others);
    delete ReadableStream.prototype[Symbol.asyncIterator];
    globalThis.isLesser = true;
  }`;
  const site = await serveFolder(join(root, "dist"));
  site.intercept = ({ url }, response) =>
    url.endsWith(".js") &&
    response.setHeader("content-type", "text/javascript").end(lessen + readFileSync(join(root, "dist", url)));
  const results = await (await open(site.url)).evaluate(async () => {
    const { body } = await fetch("samples/welcome.flac");
    const { duration } = await lib.transcribe(body, { model: "./tiny", lm: "samples/words.arpa" });
    lib.ones([2])[Symbol.dispose]();
    return [Symbol.keyFor(Symbol.dispose), duration > 0, lib.memory().liveBytes];
  });
  expect(results).toEqual(["Symbol.dispose", true, 0]);
});
