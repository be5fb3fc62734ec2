/** Records from the microphone until `stop` aborts. `onStart` comes once the user has allowed it. */
export async function record(stop: AbortSignal, onStart: (microphone: MediaStream) => void): Promise<Blob> {
  if (!navigator.mediaDevices) throw new Error("Recording needs a page served over HTTPS.");
  const microphone = await navigator.mediaDevices.getUserMedia({ audio: true }).catch((error: DOMException) => {
    throw new Error(
      `Cannot use the microphone: ${error.message}. Check that there is one, and allow it for this page.`,
    );
  });
  try {
    stop.throwIfAborted();
    const recorder = new MediaRecorder(microphone);
    // Without a time slice, all of it comes in one piece, also when the microphone is unplugged.
    const recorded = new Promise<BlobEvent>((resolve) => recorder.addEventListener("dataavailable", resolve));
    stop.addEventListener("abort", () => recorder.stop());
    recorder.start();
    onStart(microphone);
    return (await recorded).data;
  } finally {
    for (const track of microphone.getTracks()) track.stop();
  }
}
