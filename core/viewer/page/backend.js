// Where the page gets its data: from the server that it came from, or from the saved report that it is in.

/** @import { Query, State } from "./types.js" */
import { huntBackend, reportBackend } from "./report.js";

const POLL_MS = 120;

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
class Disconnected extends Stale {}

/** The state that the page shows, and the last one that is known to be over. */
let [stateId, outdated, rereadsFiles] = [0, 0, false];

/** @type {Query} */
async function queryServer(name, request, signal) {
  const id = stateId;
  const received = await fetch(name, {
    method: "POST",
    body: JSON.stringify({ ...request, moment: id }),
    signal,
  })
    .then((response) => (response.ok ? response.arrayBuffer() : null))
    .catch(() => null);
  signal?.throwIfAborted();
  if (!received?.byteLength) throw new Disconnected();
  const bytes = new Uint8Array(received);
  const end = bytes.indexOf(10) + 1;
  const reply = JSON.parse(new TextDecoder().decode(bytes.subarray(0, end)));
  if (reply.is_stale) outdated = Math.max(outdated, id);
  if (reply.is_stale || id !== stateId) throw new Stale();
  if (reply.failure) throw new Failure(reply.failure.cause, reply.failure.way_out);
  return { ...reply, numbers: new Float64Array(bytes.buffer, end) };
}

const stored = document.getElementById("report")?.textContent;
const saved = stored && JSON.parse(stored);
export const query = saved ? (saved.hunt ? huntBackend : reportBackend)(saved) : queryServer;

export const readAgain = () => void ([outdated, rereadsFiles] = [stateId, true]);

/** @param {(state: State, hasChanged: boolean) => void} follow */
export async function pollState(follow) {
  do {
    let isConnected = true;
    try {
      const request = { outdated, rereads_files: rereadsFiles };
      rereadsFiles = false;
      const [before, next] = [stateId, await query("state", request)];
      if (next.state !== "running") stateId = next.moment ?? stateId;
      follow(next, stateId !== before);
    } catch (error) {
      isConnected = !(error instanceof Disconnected);
      if (isConnected) reportError(error);
      else follow({ state: "gone" }, false);
    }
    await new Promise((resolve) => setTimeout(resolve, isConnected ? POLL_MS : 10 * POLL_MS));
  } while (!stored);
}
