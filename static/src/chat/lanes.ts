// Which line of the picture a scrolling message takes. All move at one speed, so none catches up.

export interface Passage {
  direction: "ltr" | "rtl" | "still";
  /** When its end has come into view, with a gap behind it. */
  enteredAt: number;
  goneAt: number;
}

export class Lanes {
  /** The latest message in each lane. */
  readonly #latest: (Passage | undefined)[];

  constructor(count: number) {
    this.#latest = Array.from({ length: count });
  }

  /** The highest lane that a message may enter now. */
  free(direction: Passage["direction"], now: number): number | undefined {
    const lane = this.#latest.findIndex((ahead) => {
      if (!ahead) return true;
      const follows = ahead.direction === direction && direction !== "still";
      return now >= (follows ? ahead.enteredAt : ahead.goneAt);
    });
    return lane < 0 ? undefined : lane;
  }

  take(lane: number, passage: Passage): void {
    this.#latest[lane] = passage;
  }
}
