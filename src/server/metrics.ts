/** Prometheus's text format. Label values come from fixed sets, never from a request, so none needs escaping. */

type Labels = Readonly<Record<string, string | number>>;

const DURATION_BUCKETS = [0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 1800, Infinity];

const FAMILIES = {
  ossicle_requests_total: ["counter", "Requests that have ended. Status 499 is a client that left."],
  ossicle_request_duration_seconds: ["histogram", "From a request's headers to the end of its answer."],
  ossicle_audio_seconds_total: ["counter", "Audio of finished requests and of live sessions."],
  ossicle_requests_in_progress: ["gauge", "Requests that upload, wait or run."],
  ossicle_live_sessions: ["gauge", "Open Realtime sessions."],
  process_resident_memory_bytes: ["gauge", "Resident memory."],
  process_cpu_seconds_total: ["counter", "Processor time of all threads."],
} as const;

type Family = keyof typeof FAMILIES;

export class Metrics {
  private readonly series = new Map(Object.keys(FAMILIES).map((family) => [family, new Map<string, number>()]));

  countRequest(route: string, status: number, seconds: number): void {
    this.add("ossicle_requests_total", "", { route, status }, 1);
    const family = "ossicle_request_duration_seconds";
    for (const bound of DURATION_BUCKETS)
      this.add(family, "_bucket", { route, le: bound === Infinity ? "+Inf" : bound }, Number(seconds <= bound));
    this.add(family, "_sum", { route }, seconds);
    this.add(family, "_count", { route }, 1);
  }

  countAudio(task: string, seconds: number): void {
    this.add("ossicle_audio_seconds_total", "", { task }, seconds);
  }

  render(requests: number, sessions: number): string {
    const { user, system } = process.cpuUsage();
    const current: Partial<Record<string, number>> = {
      ossicle_requests_in_progress: requests,
      ossicle_live_sessions: sessions,
      process_resident_memory_bytes: process.memoryUsage.rss(),
      process_cpu_seconds_total: (user + system) / 1e6,
    } satisfies Partial<Record<Family, number>>;
    const lines = Object.entries(FAMILIES).flatMap(([family, [type, help]]) => {
      const values = family in current ? [[family, current[family]]] : [...(this.series.get(family) ?? [])];
      return [`# HELP ${family} ${help}`, `# TYPE ${family} ${type}`, ...values.map((pair) => pair.join(" "))];
    });
    return `${lines.join("\n")}\n`;
  }

  private add(family: Family, suffix: string, labels: Labels, amount: number): void {
    const pairs = Object.entries(labels).map(([name, value]) => `${name}="${value}"`);
    const [name, values] = [`${family}${suffix}{${pairs.join(",")}}`, this.series.get(family)];
    values?.set(name, (values.get(name) ?? 0) + amount);
  }
}
