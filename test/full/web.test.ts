/** The page in web/, in Chromium, with real weights. */
import { readFileSync } from "node:fs";
import { align, formatTranscript, transcribe } from "ossicle";
import { readAudio } from "ossicle/audio";
import { build, preview } from "vite";
import { afterAll, describe, expect, onTestFinished, test } from "vitest";
import { expectClose } from "../support/check.ts";
import { launchChromium, openPage } from "../support/chromium.ts";
import { ffmpeg, projectPath, SAMPLE, TINY_MODEL, temporaryFolder } from "../support/files.ts";
import { wordsOf } from "../support/speech.ts";
import { cachedModel, serveFolders } from "../support/static-site.ts";

const [WHISPER, CTC] = ["openai/whisper-tiny", "facebook/wav2vec2-base-960h"];
const SPOKEN =
  "THE SMALLEST BONES IN THE BODY CARRY EVERY SOUND WE HEAR THIS SENTENCE WAS TURNED INTO TEXT ON YOUR OWN COMPUTER";
const TEXT =
  "The smallest bones in the body carry every sound we hear. " +
  "This sentence was turned into <img/src=x/onerror=alert(1)> text on your own computer.";

const config = { root: projectPath("web"), logLevel: "error" };
await build(config);
const isolated = await preview({ ...config, preview: { host: "127.0.0.1", port: 0 } });
const plain = await serveFolders({ "/tiny/": TINY_MODEL, "/": projectPath("web/dist") });
const hub = await serveFolders({
  [`/${WHISPER}/resolve/main/`]: await cachedModel(WHISPER),
  [`/${CTC}/resolve/main/`]: await cachedModel(CTC),
});
const MICROPHONE = projectPath("web/dist/microphone.wav");
ffmpeg("-y", "-i", SAMPLE, "-af", "apad=pad_dur=4", "-ar", "48000", MICROPHONE);
const browser = await launchChromium(
  "--use-fake-device-for-media-stream",
  `--use-file-for-fake-audio-capture=${MICROPHONE}`,
  "--enable-unsafe-webgpu",
  "--use-webgpu-adapter=swiftshader",
);
afterAll(() => Promise.all([browser.close(), isolated.close(), plain.close(), hub.close()]));

async function open(url, options) {
  const { page, context, errors } = await openPage(browser, url, { hub, ...options });
  onTestFinished(async () => {
    hub.intercept = undefined;
    await context.close();
    expect(errors).toEqual([]);
  });
  return page;
}

const button = (page, name) => page.getByRole("button", { name, exact: true });
const shownWords = (page) => page.locator(".row .word").allTextContents();

/** Presses the main button, and gives the status or the error that the task ends with. */
async function run(page, name) {
  await button(page, name).click();
  return outcome(page, name);
}

async function outcome(page, name) {
  await button(page, name).waitFor();
  return (await page.locator("#status, #error").allTextContents()).join("");
}

async function downloaded(page, format) {
  const [download] = await Promise.all([page.waitForEvent("download"), button(page, `Download ${format}`).click()]);
  return { name: download.suggestedFilename(), content: readFileSync(await download.path(), "utf8") };
}

async function useTinyModel(page) {
  await page.getByLabel("Model", { exact: true }).selectOption("Another model");
  await page.getByLabel("Hub name or folder URL").fill("./tiny");
}

describe.each([
  ["with", isolated.resolvedUrls.local[0], /runs on \d+ threads?\. $/],
  ["without", plain.url, /runs on 1 thread\. The page is not cross-origin isolated/],
])("%s isolation", (_, url, threads) => {
  test("a file is transcribed and aligned, played from a word, and downloaded as subtitles", async () => {
    const page = await open(url);
    await expect.poll(() => page.locator("footer").textContent(), { timeout: 60_000 }).toMatch(threads);
    await page.getByLabel("Audio file").setInputFiles(SAMPLE);
    await page.getByLabel("Model", { exact: true }).selectOption(CTC);
    expect(await run(page, "Transcribe")).toBe("Done: 21 words.");
    expect((await shownWords(page)).join(" ")).toBe(SPOKEN);

    hub.requests.length = 0;
    await page.reload();
    await page.getByLabel("Audio file").setInputFiles(SAMPLE);
    await page.getByLabel("Align a text").check();
    await page.getByLabel("Text or subtitles").fill(TEXT);
    expect(await run(page, "Align")).toBe("Done: 22 words.");
    expect(await shownWords(page)).toEqual(TEXT.split(" "));
    expect(await page.locator("main img").count()).toBe(0);
    expect(hub.requests, "the model is in the cache").toEqual([]);

    const [here, inNode] = [JSON.parse((await downloaded(page, "JSON")).content), await align(SAMPLE, TEXT)];
    const times = (transcript) => wordsOf(transcript).flatMap(({ start, end }) => [start, end]);
    expectClose(times(here), times(inNode), 0.001);
    expect(await downloaded(page, "SRT")).toEqual({ name: "welcome.srt", content: formatTranscript(inNode, "srt") });

    await page.evaluate(() => {
      window.lit = [];
      const note = () => window.lit.push(document.querySelector("[aria-current]")?.textContent);
      new MutationObserver(note).observe(document.body, { subtree: true, attributeFilter: ["aria-current"] });
      // Slowly, so that a busy machine still shows every word.
      document.querySelector("audio").playbackRate = 0.5;
    });
    await button(page, "your").click();
    await page.waitForFunction(() => document.querySelector("audio").ended);
    expect(await page.evaluate(() => window.lit.filter(Boolean))).toEqual(["your", "own", "computer."]);
    const playedFrom = () => page.$eval("audio", ({ played }) => played.start(0));
    expectClose([await playedFrom()], [wordsOf(here)[19].start], 0.005);

    for (const key of ["Home", "ArrowRight", "ArrowRight", "Enter"]) await page.keyboard.press(key);
    await page.waitForFunction(() => window.lit.includes("carry"));
    expectClose([await playedFrom()], [wordsOf(here)[2].start], 0.005);
  });
});

test("a cancelled download is not kept, and Whisper then loads, and loads again with no request", async () => {
  const page = await open(isolated.resolvedUrls.local[0]);
  const choose = async () => {
    await button(page, "Use the sample").click();
    await page.getByText(/0:0\d long/).waitFor();
    await page.getByLabel("Model", { exact: true }).selectOption(WHISPER);
    await page.getByLabel("Language").selectOption("English");
  };
  hub.intercept = ({ url }, response) => {
    if (url.endsWith(".safetensors")) response.writeHead(200, { "content-length": 9e6 }).write(Buffer.alloc(3e6));
    return response.headersSent;
  };
  await choose();
  await button(page, "Transcribe").click();
  await page.getByText(/MB of 9 MB/).waitFor();
  await button(page, "Cancel").click();
  expect(await outcome(page, "Transcribe")).toBe("Cancelled.");

  hub.intercept = undefined;
  expect(await run(page, "Transcribe")).toBe("Done: 21 words.");
  const words = await shownWords(page);
  expect(words.join(" ")).toMatch(/^The smallest bones .* on your own computer\.$/);

  hub.requests.length = 0;
  await page.reload();
  await choose();
  await run(page, "Transcribe");
  expect([await shownWords(page), hub.requests]).toEqual([words, []]);
});

test("a dropped file's transcription shows progress, can be cancelled, and the next one runs", async () => {
  const page = await open(plain.url);
  const path = `${temporaryFolder()}/long.wav`;
  ffmpeg("-stream_loop", "500", "-i", SAMPLE, "-ar", "8000", "-c:a", "pcm_u8", path);
  const served = await serveFolders({ "/": `${path}/..` });
  onTestFinished(served.close);
  await page.evaluate(async (url) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([await (await fetch(url)).blob()], "long.wav"));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
    // From within the page, so that it comes before the end however quick the machine is.
    const [progress, cancel] = [document.querySelector("progress"), document.querySelector("#cancel")];
    const observer = new MutationObserver(() => {
      if (!(progress.value > 0 && document.querySelector("#status").textContent === "Transcribing…")) return;
      observer.disconnect();
      cancel.click();
    });
    observer.observe(progress, { attributes: true });
  }, `${served.url}/long.wav`);
  await useTinyModel(page);
  expect(await run(page, "Transcribe")).toBe("Cancelled.");
  expect(await shownWords(page)).toEqual([]);

  await page.getByLabel("Audio file").setInputFiles(SAMPLE);
  expect(await run(page, "Transcribe")).toMatch(/^Done/);
});

test("the microphone's recording is transcribed, on a phone's width without sideways scrolling", async () => {
  const page = await open(plain.url, { permissions: ["microphone"], viewport: { width: 320, height: 640 } });
  await useTinyModel(page);
  await button(page, "Record").click();
  await button(page, "Stop").waitFor();
  await page.waitForTimeout(2000);
  await button(page, "Stop").click();
  await page.getByText(/\d:\d\d long/).waitFor();
  expect(await run(page, "Transcribe")).toMatch(/^Done/);
  expect(await page.$eval("audio", ({ duration }) => duration)).toBeGreaterThan(0.5);
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(320);
});

test("live captions come while the microphone is open, and Stop leaves a transcript with its recording", async () => {
  const page = await open(isolated.resolvedUrls.local[0], { permissions: ["microphone"] });
  await page.getByLabel("Model", { exact: true }).selectOption(WHISPER);
  await button(page, "Live captions").click();
  await page.locator("#partial:not(:empty)").waitFor();
  await page.locator("#draft").getByText("computer").waitFor();
  await button(page, "Stop").click();
  expect(await outcome(page, "Transcribe")).toMatch(/^Done/);
  expect((await shownWords(page)).join(" ")).toMatch(/every sound we hear.* on your own computer/);
  expect(await page.$eval("audio", ({ duration }) => duration)).toBeGreaterThan(7);
  await button(page, "Save Recording 1").waitFor();
});

test("live captions without the microphone say so, and the page carries on", async () => {
  const page = await open(plain.url, { permissions: [] });
  await useTinyModel(page);
  await button(page, "Live captions").click();
  await page.getByRole("alert").getByText("Cannot use the microphone").waitFor();
  await button(page, "Transcribe").waitFor();
});

test("the GPU gives the CPU's words", async () => {
  const page = await open(plain.url);
  await useTinyModel(page);
  await page.getByLabel("Audio file").setInputFiles(SAMPLE);
  await page.getByLabel("Device").selectOption("gpu");
  expect(await run(page, "Transcribe")).toMatch(/^Done/);
  const inNode = await transcribe(SAMPLE, { model: TINY_MODEL });
  expect(await shownWords(page)).toEqual(wordsOf(inNode).map(({ word }) => word));
});

test("what is missing or wrong is said, and the page carries on", async () => {
  const page = await open(plain.url);
  expect(await run(page, "Transcribe")).toBe("Choose an audio file, or record one.");
  await page.getByLabel("Audio file").setInputFiles(projectPath("LICENSE"));
  await page.getByRole("alert").getByText("Cannot read LICENSE: it is not WAV").waitFor();

  await page.getByLabel("Audio file").setInputFiles(SAMPLE);
  await page.getByLabel("Model", { exact: true }).selectOption("openai/whisper-small");
  expect(await run(page, "Transcribe")).toMatch(/^The hub has no open model named "openai\/whisper-small"/);
  await page.getByLabel("Align a text").check();
  expect(await run(page, "Align")).toBe("Paste the text to align.");
});

async function withTranscript(options) {
  const page = await open(isolated.resolvedUrls.local[0], options);
  await page.getByLabel("Audio file").setInputFiles(SAMPLE);
  await page.getByLabel("Model", { exact: true }).selectOption(CTC);
  expect(await run(page, "Transcribe")).toBe("Done: 21 words.");
  return page;
}

const isInView = (page, selector) =>
  page.$eval(
    selector,
    (element) => element.getBoundingClientRect().top >= 0 && element.getBoundingClientRect().bottom <= innerHeight,
  );
const expectInView = (page, selector) => expect.poll(() => isInView(page, selector)).toBe(true);
const drop = (page, selector, name, bytes) =>
  page.$eval(
    selector,
    (target, [name, bytes]) => {
      const dataTransfer = new DataTransfer();
      dataTransfer.items.add(new File([Uint8Array.from(bytes)], name));
      target.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
    },
    [name, [...bytes]],
  );

test("on a phone, a transcript outlasts a cancelled run, a wrong text and a bad file, each told in view", async () => {
  const page = await withTranscript({ viewport: { width: 320, height: 480 } });
  await expectInView(page, "#result-title");
  await button(page, "Transcribe").click();
  await button(page, "Cancel").click();
  expect(await outcome(page, "Transcribe")).toBe("Cancelled.");

  await page.getByLabel("Align a text").check();
  await page.getByLabel("Text or subtitles").fill("Quick zebras jump over lazy dwarfs, puzzling fifty jockeys.");
  expect(await run(page, "Align")).toMatch(/^The text does not match/);
  await expectInView(page, "#status");

  await page.evaluate(() => scrollTo(0, 0));
  await page.getByLabel("Audio file").setInputFiles(projectPath("LICENSE"));
  await page.getByRole("alert").getByText("Save it as WAV").waitFor();
  await expectInView(page, "#error");
  expect(await page.getByRole("alert").textContent()).not.toContain("ffmpeg");
  expect([(await shownWords(page)).join(" "), (await downloaded(page, "SRT")).name]).toEqual([SPOKEN, "welcome.srt"]);
});

test("a recording outlasts a double click and the sample, and can be saved", async () => {
  const page = await open(plain.url, { permissions: ["microphone"] });
  await button(page, "Record").click();
  await button(page, "Stop").waitFor();
  await page.waitForTimeout(1000);
  await button(page, "Stop").dblclick({ delay: 100 });
  await button(page, "Use the sample").click();
  await page.getByText("welcome.flac").waitFor();
  const [saved] = await Promise.all([page.waitForEvent("download"), button(page, "Save Recording 1").click()]);
  expect((await readAudio(await saved.path(), { sampleRate: 1000 })).samples.length).toBeGreaterThan(500);
  await button(page, "Use Recording 1").click();
  await page.getByText("Recording 1.webm").waitFor();
});

test("subtitles that are dropped or chosen fill the text box, and leave the audio", async () => {
  const page = await open(plain.url);
  const srt = "1\n00:00:01,000 --> 00:00:02,000\nCafé\n";
  await page.getByLabel("Audio file").setInputFiles(SAMPLE);
  await page.getByLabel("Align a text").check();
  await drop(page, "#text", "old.srt", Buffer.from(`\ufeff${srt}`, "utf16le"));
  await expect.poll(() => page.getByLabel("Text or subtitles").inputValue()).toBe(srt);
  await page.getByLabel("Choose a subtitle").setInputFiles(projectPath("LICENSE"));
  await expect.poll(() => page.getByLabel("Text or subtitles").inputValue()).toMatch(/^MIT/);
  expect(await page.locator("#file-name").textContent()).toBe("welcome.flac");
});

test("the model is remembered and marked, and works offline on a file of another kind", async () => {
  const page = await withTranscript();
  await page.reload();
  await expect
    .poll(() => page.$eval("#model", (select) => select.selectedOptions[0].text))
    .toBe("wav2vec2, English, downloaded");
  await page.waitForLoadState("networkidle");
  await page.context().setOffline(true);
  const path = `${temporaryFolder()}/talk.mp3`;
  ffmpeg("-i", SAMPLE, "-ar", "44100", path);
  await page.getByLabel("Audio file").setInputFiles(path);
  expect(await run(page, "Transcribe")).toBe("Done: 21 words.");
});

test("a hub address works, a double press does not cancel, and Space and Escape pause", async () => {
  const page = await open(isolated.resolvedUrls.local[0]);
  await page.getByLabel("Audio file").setInputFiles(SAMPLE);
  await page.getByLabel("Model", { exact: true }).selectOption("Another model");
  await page.getByLabel("Hub name or folder URL").fill(`https://huggingface.co/${CTC}/tree/main`);
  await button(page, "Transcribe").dblclick({ position: { x: 300, y: 20 }, delay: 50 });
  expect(await outcome(page, "Transcribe")).toBe("Done: 21 words.");
  await button(page, "Transcribe").focus();
  for (const _ of [1, 2]) await page.keyboard.press("Enter");
  expect(await outcome(page, "Transcribe")).toBe("Done: 21 words.");

  await button(page, "SMALLEST").click();
  const paused = [];
  for (const key of ["Space", "Space", "Escape"]) {
    await page.keyboard.press(key);
    paused.push(await page.$eval("audio", (audio) => audio.paused));
  }
  expect(paused).toEqual([true, false, true]);
});

test("after Back, the form shows what applies to its task", async () => {
  const page = await open(plain.url);
  await page.getByLabel("Align a text").check();
  await page.getByLabel("Text or subtitles").fill("Kept");
  await page.goto(`${plain.url}/?elsewhere`);
  await page.goBack();
  await button(page, "Align").waitFor();
  expect(await page.getByLabel("Text or subtitles").inputValue()).toBe("Kept");
  expect(await page.getByLabel("Model", { exact: true }).inputValue()).toBe(CTC);
});

test("a 404 that is not the hub's own is not remembered", async () => {
  const page = await open(isolated.resolvedUrls.local[0]);
  hub.intercept = ({ url }, response) => url.endsWith("vocab.json") && response.writeHead(404).end();
  await page.getByLabel("Audio file").setInputFiles(SAMPLE);
  await page.getByLabel("Model", { exact: true }).selectOption(CTC);
  expect(await run(page, "Transcribe")).toMatch(/has no vocab.json/);
  hub.intercept = undefined;
  expect(await run(page, "Transcribe")).toBe("Done: 21 words.");
});
