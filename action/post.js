// The action's post step, which releases the lock and fails the job unless it was held throughout.

import { existsSync, readFileSync } from "node:fs";
import path from "node:path";
import { execute, input, step } from "./runner.js";
import { endWait } from "./waiting.js";

const exitLost = 76;

/**
 * What a kept lock records for each status of the job. A shell reports Ctrl-C as 130.
 * @type {Record<string, number>}
 */
const exitCodes = { success: 0, failure: 1, cancelled: 130 };

await step(async () => {
  /** @type {import("./main.js").Holding | null} */
  const holding = JSON.parse(process.env.STATE_holding || "null");
  const id = holding && (await takenID(holding.directory));
  if (!id) {
    console.log("The lock was never taken, so there is nothing to release.");
    return;
  }
  const { program, lockFlags, tmpdir } = holding;
  const exitCode = exitCodes[input("job-status").toLowerCase()];
  const result = exitCode === undefined ? [] : [`--exit-code=${exitCode}`];
  const args = ["release", "--strict", `--id=${id}`, ...result, ...lockFlags];
  const { status } = await execute(program, args, { env: { TMPDIR: tmpdir, TMP: tmpdir } });
  if (status === exitLost) {
    throw new Error("the lock was lost during the job, and the step's log says how");
  }
  if (status !== 0) {
    throw new Error(`cannot release the lock, or tell whether it was held throughout: cloudlock ended with ${status}`);
  }
});

/** @param {string} directory */
async function takenID(directory) {
  await endWait(directory);
  const file = path.join(directory, "id");
  // A step may have cleaned the runner's temporary directory, so the saved ID comes first.
  return process.env.STATE_id || (existsSync(file) ? readFileSync(file, "utf8").trim() : "");
}
