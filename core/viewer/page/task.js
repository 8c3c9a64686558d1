import { Failure, Stale } from "./backend.js";

/** Work of which one run is under way at a time. */
export class Task {
  #work;
  #onFailure;
  /** @type {AbortController | null} */
  #running = null;
  #isRequested = false;

  /** @param {(signal: AbortSignal) => Promise<void>} work @param {(failure: Failure) => void} onFailure */
  constructor(work, onFailure) {
    this.#work = work;
    this.#onFailure = onFailure;
  }

  /** Runs it once more, after the run that is under way. */
  request() {
    this.#isRequested = true;
    if (!this.#running) void this.#run();
  }

  stop() {
    this.#running?.abort();
    this.#running = null;
  }

  async #run() {
    const running = (this.#running = new AbortController());
    while (this.#isRequested && this.#running === running) {
      this.#isRequested = false;
      try {
        await this.#work(running.signal);
      } catch (error) {
        const isExpected = error instanceof Stale || running.signal.aborted;
        if (error instanceof Failure && !isExpected) this.#onFailure(error);
        else if (!isExpected) reportError(error);
      }
    }
    if (this.#running === running) this.#running = null;
  }
}

/** Tells tests and benchmarks that a piece of work is done. @param {"picture" | "measured"} name */
export function mark(name) {
  performance.clearMarks(name);
  performance.mark(name);
}
