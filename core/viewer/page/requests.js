/** @import { Ask } from "./types.js" */

/** The backend's refusal: a cause, and a way out. */
export class Failure extends Error {
  /** @param {string} cause @param {string} wayOut */
  constructor(cause, wayOut) {
    super(cause);
    this.wayOut = wayOut;
  }
}

/** The answer is of no use, as the program has moved. The next state brings new requests. */
export class Stale extends Error {}

/** The server has ended. */
export class Gone extends Stale {}

/**
 * Asks the server that the page came from.
 * @param {() => number} moment The one that the page shows.
 * @param {(moment: number) => void} onStale
 * @returns {Ask}
 */
export function serverBackend(moment, onStale) {
  return async (name, request, signal) => {
    const asked = moment();
    const body = JSON.stringify({ ...request, moment: asked });
    const received = await fetch(name, { method: "POST", body, signal })
      .then((response) => (response.ok ? response.arrayBuffer() : null))
      .catch(() => null);
    signal?.throwIfAborted();
    if (!received?.byteLength) throw new Gone();
    const bytes = new Uint8Array(received);
    const end = bytes.indexOf(10) + 1;
    const reply = JSON.parse(new TextDecoder().decode(bytes.subarray(0, end)));
    if (reply.is_stale) onStale(asked);
    if (reply.is_stale || asked !== moment()) throw new Stale();
    if (reply.failure) throw new Failure(reply.failure.cause, reply.failure.way_out);
    return { ...reply, numbers: new Float64Array(bytes.buffer, end) };
  };
}

/** Work of which one run is under way at a time. */
export class Task {
  #work;
  #onFailure;
  /** @type {AbortController | null} */
  #running = null;
  #isWanted = false;

  /** @param {(signal: AbortSignal) => Promise<void>} work @param {(failure: Failure) => void} onFailure */
  constructor(work, onFailure) {
    this.#work = work;
    this.#onFailure = onFailure;
  }

  /** Runs it once more, after the run that is under way. */
  request() {
    this.#isWanted = true;
    if (!this.#running) void this.#run();
  }

  restart() {
    this.stop();
    this.request();
  }

  stop() {
    this.#running?.abort();
    this.#running = null;
  }

  async #run() {
    const running = (this.#running = new AbortController());
    while (this.#isWanted && this.#running === running) {
      this.#isWanted = false;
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
