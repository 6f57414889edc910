// A program that saves one file of a release: "node fetch.js PATH FILE". If it cannot, it
// prints why. That leaves out the server, since a mirror's URL may hold a secret.

import { writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

const releases = process.env.CLOUDLOCK_RELEASES_URL || "https://github.com/cloudlock-cli/cloudlock/releases";
const attemptTimeoutMs = 2 * 60 * 1000;
const retryPausesMs = [500, 2000, 8000];
const [source = "", destination = ""] = process.argv.slice(2);

/** @returns {Promise<{problem: string, lasting: boolean} | undefined>} */
async function attempt() {
  try {
    const response = await fetch(`${releases}/${source}`, { signal: AbortSignal.timeout(attemptTimeoutMs) });
    const { ok, status } = response;
    if (!ok) {
      await response.body?.cancel();
      const lasting = status < 500 && status !== 408 && status !== 429;
      return { problem: `HTTP ${status}${status === 404 ? "; is there such a release?" : ""}`, lasting };
    }
    writeFileSync(destination, Buffer.from(await response.arrayBuffer()));
    return undefined;
  } catch (error) {
    const { cause, code, name } = /** @type {Error & {code?: string, cause?: {code?: string}}} */ (error);
    return { problem: cause?.code || code || name, lasting: false };
  }
}

let failure = await attempt();
for (const pause of retryPausesMs) {
  if (failure && !failure.lasting) {
    await sleep(pause);
    failure = await attempt();
  }
}
if (failure) {
  console.log(failure.problem);
  process.exitCode = 1;
}
