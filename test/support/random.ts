/** Seeded draws, by the Park-Miller generator. */
export class Random {
  private state: number;

  constructor(seed: number) {
    this.state = (Math.imul(seed + 1, 0x9e3779b1) >>> 2) + 1;
  }

  uniform(min = 0, max = 1): number {
    this.state = (this.state * 48_271) % 2_147_483_647;
    return min + ((max - min) * this.state) / 2_147_483_647;
  }

  logUniform(min: number, max: number): number {
    return min * (max / min) ** this.uniform();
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
