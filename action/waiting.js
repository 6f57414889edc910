// How the post step ends a main step that is still waiting for the lock. In a container, a
// cancellation reaches only the "docker exec" outside, and the main step goes on.

import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

const pollMs = 100;
const patienceMs = 30 * 1000;

/**
 * Calls wait with a signal that {@link endWait} aborts from another process.
 * @template T
 * @param {string} directory
 * @param {(signal: AbortSignal) => Promise<T>} wait
 */
export async function untilJobEnds(directory, wait) {
  const controller = new AbortController();
  writeFileSync(path.join(directory, "waiting"), String(process.pid));
  const timer = setInterval(() => existsSync(path.join(directory, "ended")) && controller.abort(), pollMs);
  try {
    return await wait(controller.signal);
  } finally {
    clearInterval(timer);
    rmSync(path.join(directory, "waiting"), { force: true });
  }
}

/**
 * Returns once no main step is waiting.
 * @param {string} directory
 */
export async function endWait(directory) {
  for (let waited = 0; waited < patienceMs && isWaiting(directory); waited += pollMs) {
    writeFileSync(path.join(directory, "ended"), "");
    await sleep(pollMs);
  }
}

/** @param {string} directory */
function isWaiting(directory) {
  try {
    // Signal 0 only asks whether the process exists. If it was killed, acquire gives up by itself.
    return process.kill(Number(readFileSync(path.join(directory, "waiting"), "utf8")), 0);
  } catch {
    return false;
  }
}
