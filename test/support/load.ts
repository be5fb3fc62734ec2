/** A mix of good, bad, cut-off and abandoned requests, for a test and a benchmark. */
import { setTimeout as sleep } from "node:timers/promises";
import { encodedForm, fileOf, partialUpload } from "./server.ts";

/** One request in this many goes wrong. */
const FAULT_PERIOD = 8;
const FORMS = [{}, { response_format: "verbose_json" }, { response_format: "text" }, { stream: true }];

export async function textOfRequest(client, path, fields, options) {
  const result = await client.audio.transcriptions.create(
    { file: fileOf(path), model: "whisper-1", ...fields },
    options,
  );
  if (!fields?.stream) return result.text ?? result.trimEnd();
  let text = "";
  for await (const { delta = "" } of result) text += delta;
  return text;
}

function faultsOf({ url, client }, path) {
  async function refused(fields) {
    const status = await textOfRequest(client, path, fields).catch((error) => error.status);
    if (!(status >= 400 && status < 429)) throw new Error(`A bad request got ${status}.`);
  }
  async function hangUp(share, milliseconds) {
    const form = await encodedForm({ file: fileOf(path) });
    const { socket } = partialUpload(url, form, Math.floor(share * form.body.length));
    await sleep(milliseconds);
    socket.destroy();
  }
  return [
    () => refused({ file: new File([fileOf(path).slice(0, 9000)], "cut.flac") }),
    () => hangUp(0.5, 100),
    () => refused({ model: "absent" }),
    () => hangUp(1, 300),
  ];
}

/** `count` requests over the clips, `concurrency` at a time. Gives the path and the text of each good one. */
export async function runLoad(server, paths, count, concurrency) {
  const answers = [];
  let [next, goodCount] = [0, 0];
  async function work() {
    for (let index = next++; index < count; index = next++) {
      const path = paths[goodCount % paths.length];
      if (index % FAULT_PERIOD === FAULT_PERIOD - 1) {
        await faultsOf(server, path)[Math.floor(index / FAULT_PERIOD) % 4]();
        continue;
      }
      const position = goodCount++;
      answers[position] = { path, text: await textOfRequest(server.client, path, FORMS[index % FORMS.length]) };
    }
  }
  await Promise.all(Array.from({ length: concurrency }, work));
  return answers;
}
