/** The detector's training data: speech, music and effects from Debian 12's packages, and none of the test data. */
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { deserialize, serialize } from "node:v8";
import { streamAudio } from "ossicle/audio";
import { joinArrays } from "../../dist/core/arrays.js";
import { SAMPLE_RATE } from "../../dist/models/vad/network.js";

type Kind = "speech" | "music" | "effects";

interface Source {
  readonly from: string;
  readonly paths: RegExp;
  /** Its share of the draws of its kind. */
  readonly weight: number;
}

export interface Clips {
  readonly weight: number;
  readonly clips: Float32Array[];
}

const PROMPTS = /^(?!.*(beep|tone|monkeys|silence))/;
const MUSIC = /\/(music|moh|songs)\b/i;

const SOURCES: Readonly<Record<Kind, readonly Source[]>> = {
  speech: [
    ...["en", "fr", "it", "ru"].map((tag) => ({ from: `asterisk-core-sounds-${tag}-wav`, paths: PROMPTS, weight: 1 })),
    { from: "festvox-ru", paths: /ru_00/, weight: 2 },
    { from: "fillets-ng-data-cs", paths: /./, weight: 6 },
    { from: "fillets-ng-data-nl", paths: /./, weight: 3 },
    { from: "tuxpaint-stamps-default", paths: /_desc_/, weight: 4 },
    { from: "ktuberling-data", paths: /./, weight: 3 },
    { from: "hedgewars-data", paths: /voices\/(?!Robot).*\/(?!Firepunch|Jump|Laugh|Oo|Ow|Hmm)\w+\.ogg/, weight: 2 },
    { from: "pocketsphinx-testdata", paths: /./, weight: 0.5 },
    { from: "scratch", paths: /Vocals\/(?!BeatBox)/, weight: 0.3 },
  ],
  music: [
    ...["supertuxkart-data", "widelands-data", "hedgewars-data"].map((from) => ({ from, paths: MUSIC, weight: 3 })),
    ...[
      "asterisk-moh-opsound-wav",
      "fillets-ng-data",
      "flare-game",
      "freedroidrpg-data",
      "fretsonfire-songs-muldjord",
      "hyperrogue-music",
      "lincity-ng-data",
      "openclonk-data",
      "unknown-horizons",
    ].map((from) => ({ from, paths: MUSIC, weight: 1 })),
    { from: "scratch", paths: /Music Loops|Instruments/, weight: 2 },
  ],
  effects: [
    { from: "tuxpaint-stamps-default", paths: /^(?!.*_desc).*\/(animals|household|hobbies|vehicles)\//, weight: 4 },
    { from: "scratch", paths: /Animal|Effects|Electronic|Percussion/, weight: 2 },
    { from: "scratch", paths: /Human\/(?!Party)/, weight: 1.5 },
    { from: "sonic-pi-samples", paths: /samples\/(?!ambi_choir)/, weight: 2 },
    { from: "supertuxkart-data", paths: /sfx\/(?!sara_|lenautile|ugh|wee)/, weight: 2 },
    { from: "lincity-ng-data", paths: /sounds\/(?!Market|School|Sports|Uni|Resid|Shanty|Comm|Health)/, weight: 2 },
    { from: "megaglest-data", paths: /tilesets/, weight: 1 },
    { from: "widelands-data", paths: /sound\/(animals|farm|hammering|metal|mill|saw|smiths|stone|wood)/, weight: 1 },
    { from: "flare-game", paths: /soundfx\/(environment|inventory|powers|steps)/, weight: 1 },
  ],
};

const MAX_CLIPS = 700;
const MAX_SECONDS = 50;

/** Downloads and decodes what `folder` does not hold yet. */
export async function loadCorpus(folder: string): Promise<Record<Kind, Clips[]>> {
  const corpus: Record<Kind, Clips[]> = { speech: [], music: [], effects: [] };
  for (const kind of Object.keys(SOURCES) as Kind[]) {
    for (const [index, source] of SOURCES[kind].entries()) {
      const cache = join(folder, `${kind}-${index}.bin`);
      if (!existsSync(cache)) writeFileSync(cache, serialize(await decodeAll(unpack(source.from, folder), source)));
      corpus[kind].push({ weight: source.weight, clips: deserialize(readFileSync(cache)) });
    }
  }
  return corpus;
}

function unpack(name: string, folder: string): string {
  const root = join(folder, name);
  if (existsSync(root)) return root;
  mkdirSync(root, { recursive: true });
  execFileSync("apt-get", ["download", name], { cwd: root });
  const [archive] = readdirSync(root);
  execFileSync("dpkg-deb", ["--extract", archive, "."], { cwd: root });
  rmSync(join(root, archive));
  return root;
}

async function decodeAll(root: string, { paths }: Source): Promise<Float32Array[]> {
  const files = readdirSync(root, { recursive: true, encoding: "utf8" })
    .filter((path) => /\.(ogg|wav|flac|mp3)$/.test(path) && paths.test(path))
    .sort();
  const step = Math.ceil(files.length / MAX_CLIPS);
  const clips: Float32Array[] = [];
  for (const path of files.filter((_, index) => index % step === 0)) {
    const samples = await readBeginning(join(root, path)).catch((error) => console.warn(error.message));
    if (samples?.some((sample) => Math.abs(sample) > 1e-3)) clips.push(samples);
  }
  return clips;
}

async function readBeginning(path: string): Promise<Float32Array> {
  const pieces: Float32Array[] = [];
  let length = 0;
  for await (const { samples } of streamAudio(path, { sampleRate: SAMPLE_RATE })) {
    pieces.push(samples);
    length += samples.length;
    if (length >= MAX_SECONDS * SAMPLE_RATE) break;
  }
  return joinArrays(Float32Array, pieces);
}
