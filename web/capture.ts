/** It is text, and not a file to fetch, so that it works offline. */
const WORKLET = `registerProcessor("capture", class extends AudioWorkletProcessor {
  process([[samples]]) {
    if (samples) this.port.postMessage(samples);
    return true;
  }
});`;

/** Gives the function that sends a stream's samples, mixed to mono at the context's rate, to `onSamples`. */
export async function prepareCapture(
  context: AudioContext,
  onSamples: (samples: Float32Array) => void,
): Promise<(stream: MediaStream) => void> {
  await context.audioWorklet.addModule(`data:text/javascript,${encodeURIComponent(WORKLET)}`);
  const node = new AudioWorkletNode(context, "capture", {
    numberOfOutputs: 0,
    channelCount: 1,
    channelCountMode: "explicit",
  });
  node.port.onmessage = ({ data }) => context.state === "running" && onSamples(data);
  return (stream) => void context.createMediaStreamSource(stream).connect(node);
}
