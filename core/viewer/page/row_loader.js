/** @import { List } from "./list.js" */
import { Failure, Stale, query } from "./backend.js";
import { imageOf } from "./canvas.js";
import { isPending } from "./rows.js";
import { Scale } from "./scale.js";

const BATCH = 256;

/**
 * Fills in the list: each row's health, and the thumbnails of those in sight.
 * @param {List} list @param {() => void} onProgress @param {AbortSignal} signal
 */
export async function loadRows(list, onProgress, signal) {
  const unmeasured = list.groups.flatMap((group) => group.rows.filter(isPending));
  for (let done = 0; ; onProgress()) {
    const batch = unmeasured.slice(done, done + BATCH);
    if (batch.length > 0) {
      const { healths } = await query("health", { keys: batch.map(({ key }) => key) }, signal);
      healths.forEach((health, i) => (batch[i].health = health));
      done += healths.length;
    }
    const blank = list
      .rowsInSight()
      .filter((row) => row.thumbnail === undefined && row.health && row.has_values !== false);
    if (batch.length === 0 && blank.length === 0) return;
    // While there are rows to measure, those come first.
    for (const row of blank.slice(0, done < unmeasured.length ? 1 : 8)) {
      try {
        const { numbers, columns, scale } = await query("thumbnail", { key: row.key }, signal);
        const colors = new Scale(scale.range);
        const pixels = Array.from(numbers, (value) => colors.color(value));
        row.thumbnail = imageOf(pixels, columns);
      } catch (error) {
        if (error instanceof Stale || signal.aborted) throw error;
        // One row must not stop the others.
        if (!(error instanceof Failure)) reportError(error);
        row.thumbnail = null;
      }
    }
  }
}
