import { spawnSync } from "node:child_process";
import { cpSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { expect, onTestFinished, test } from "vitest";
import { script } from "../support/command.ts";
import { ffmpeg, fixture, projectPath, SAMPLE, SAMPLE_TEXT, TINY_MODEL, temporaryFolder } from "../support/files.ts";
import { startProgram, startServer } from "../support/server.ts";

const SERVER_URL = "http://localhost:8000";
const read = (path) => readFileSync(projectPath(path), "utf8");
const pages = [
  "README.md",
  ...readdirSync(projectPath("docs"))
    .filter((name) => name.endsWith(".md"))
    .map((name) => `docs/${name}`),
];
const examples = pages.flatMap((page) =>
  [...read(page).matchAll(/^```js\n(.*?)^```/gms)].map(([, code]) => ({ page, code })),
);

test.each(examples)("an example in $page runs", async ({ code }) => {
  const server = code.includes(SERVER_URL) ? await startServer(["--model", TINY_MODEL]) : undefined;
  onTestFinished(() => server?.stop());
  const { status, stdout, stderr } = await script(code.replace(SERVER_URL, server?.url));
  expect(status, stderr).toBe(0);
  expect(stdout).not.toBe("");
});

const commands = pages.flatMap((page) =>
  [...read(page).matchAll(/^```(?:sh|console)\n(.*?)^```/gms)].flatMap(([, block]) =>
    [...block.matchAll(/^(?:\$ )?(?:npx )?ossicle (.*)/gm)].map(([, command]) => ({ page, command })),
  ),
);

/**
 * Everything that the docs' commands name. A folder goes before a hub name, so tiny models can stand in for slow ones.
 */
function folderOfExamples(command) {
  const folder = temporaryFolder();
  const put = (name, source) => cpSync(source, join(folder, name), { recursive: true });
  const write = (name, content) => writeFileSync(join(folder, name), content);
  for (const size of ["tiny", "base", "small", "large-v3-turbo"]) put(`openai/whisper-${size}`, fixture("whisper"));
  put("nvidia/parakeet-tdt-0.6b-v3", fixture("parakeet-tdt"));
  put("nvidia/parakeet-ctc-0.6b", fixture("parakeet-ctc"));
  put("my-model", TINY_MODEL);
  if (command.startsWith("finetune")) put("facebook/wav2vec2-base-960h", TINY_MODEL);
  else put("tuned", TINY_MODEL);
  for (const name of [
    "talk.flac",
    "talk.mp3",
    "call.pcm",
    "rede.mp3",
    "chapter.mp3",
    "film.flac",
    "samples/welcome.flac",
  ])
    put(name, SAMPLE);
  ffmpeg("-i", SAMPLE, join(folder, "film.mp4"));

  const text = command.startsWith("finetune") ? "THE SEA IS THIN" : SAMPLE_TEXT;
  for (const clip of ["a", "b", "c"]) {
    put(`recordings/${clip}.flac`, SAMPLE);
    write(`recordings/${clip}.txt`, text);
  }
  put("common-voice/clips/a.mp3", SAMPLE);
  write("common-voice/test.tsv", `path\tsentence\na.mp3\t${text}\n`);
  write("chapter.txt", text);
  // A software GPU takes many seconds for each one of speech.
  if (/^align.*--device gpu/.test(command)) {
    ffmpeg("-y", "-i", SAMPLE, "-t", "1.97", join(folder, "chapter.mp3"));
    write("chapter.txt", "The smallest bones in the body");
  }
  write("old.srt", `1\n00:00:09,000 --> 00:00:10,000\n${text}\n`);
  write("names.txt", "Tina\n");
  write("english.arpa.gz", gzipSync(read("samples/words.arpa")));
  return folder;
}

test("the pages' examples and commands are found", () => {
  expect(Math.min(examples.length, commands.length)).toBeGreaterThan(5);
});

test.each(commands)("$command, in $page, succeeds", async ({ command }) => {
  const [cwd, main] = [folderOfExamples(command), projectPath("dist/cli/main.js")];
  if (command.startsWith("serve")) {
    const server = await startProgram(
      [process.execPath, main, ...command.replace(/ &$/, "").split(" "), "--port", "0"],
      /^Listening/,
      {
        cwd,
      },
    );
    expect(await server.stop("SIGTERM")).toBe(0);
    return;
  }
  // One epoch shows as much as the default's hundreds of steps.
  // A model of random weights is never sure, and a software GPU would take minutes over its fallbacks.
  const short = command.replace(/^finetune/, "$& --epochs 1").replace(/^transcribe.*--device gpu/, "$& --no-fallback");
  // Standard input stands in for a microphone.
  const line = `"$0" "$1" ${short.replace(" --microphone", "")}`;
  const options = { cwd, encoding: "utf8", input: readFileSync(SAMPLE) };
  const { status, stderr } = spawnSync("sh", ["-c", line, process.execPath, main], options);
  expect(status, stderr).toBe(0);
});

test("every error code is documented", () => {
  const codes = (text, pattern) => [...text.matchAll(pattern)].map(([, code]) => code);
  const documented = codes(read("docs/errors.md"), /^\| `(\w+)`/gm);
  expect(documented).toContain("BAD_AUDIO");
  expect(documented).toEqual(codes(read("src/core/errors.ts"), /^ {2}\| "(\w+)"/gm));
});
