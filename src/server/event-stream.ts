/** Server-sent events. Sending never waits, so a slow reader does not hold up the engine. */
export class EventStream {
  readonly response: Response;
  private controller: ReadableStreamDefaultController<Uint8Array> | undefined;

  constructor() {
    const body = new ReadableStream<Uint8Array>({
      start: (controller) => {
        this.controller = controller;
      },
      cancel: () => {
        this.controller = undefined;
      },
    });
    // The last header stops nginx from buffering.
    const headers = { "content-type": "text/event-stream", "cache-control": "no-cache", "x-accel-buffering": "no" };
    this.response = new Response(body, { headers });
  }

  send(event: object): void {
    this.write(JSON.stringify(event));
  }

  end(): void {
    this.write("[DONE]");
    this.controller?.close();
  }

  private write(data: string): void {
    this.controller?.enqueue(Buffer.from(`data: ${data}\n\n`));
  }
}
