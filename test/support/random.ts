/** Seeded draws, by the Park-Miller generator. */
export class Random {
  private state: number;

  constructor(seed: number) {
    this.state = (Math.imul(seed + 1, 0x9e3779b1) >>> 2) + 1;
  }

  uniform(least = 0, most = 1): number {
    this.state = (this.state * 48_271) % 2_147_483_647;
    return least + ((most - least) * this.state) / 2_147_483_647;
  }

  logUniform(least: number, most: number): number {
    return least * (most / least) ** this.uniform();
  }

  chance(probability: number): boolean {
    return this.uniform() < probability;
  }

  pick<Item>(items: readonly Item[]): Item {
    return items[Math.floor(this.uniform(0, items.length))];
  }

  shuffled<Item>(items: readonly Item[]): Item[] {
    const keyed = items.map((item) => ({ item, key: this.uniform() }));
    return keyed.sort((a, b) => a.key - b.key).map(({ item }) => item);
  }
}
