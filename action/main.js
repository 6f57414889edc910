// The action's main step, which takes the lock and puts the job's later steps under it.

import { randomBytes } from "node:crypto";
import { mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { buildGate, useGate } from "./gate.js";
import { install } from "./install.js";
import { addPath, execute, input, runnerVariable, step, store } from "./runner.js";
import { untilJobEnds } from "./waiting.js";

/**
 * What the post step needs.
 * @typedef {object} Holding
 * @property {string} program
 * @property {string[]} lockFlags
 * @property {string} directory has the file "id" once the lock has been taken
 * @property {string} tmpdir is where the renewing process listens
 */

/**
 * What acquire prints.
 * @typedef {{id?: string, slot?: string, fence?: number, reason?: string}} Answer
 */

/** The inputs that are passed on as the flags of the same names. */
const valueInputs = ["wait", "ttl", "timeout", "slots", "pool", "sequence"];
const switchInputs = ["shared", "again", "reentrant"];

/** @type {Record<string, string>} */
const refusals = {
  busy: "it is busy",
  outdated: "a newer build has had it",
  paused: "it is paused",
};

await step(async () => {
  setResult("error");
  const locks = input("lock")
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);
  if (locks.length === 0) {
    throw new Error("the input lock is empty: give it a URL such as gs://BUCKET/NAME");
  }
  if (["true", "1"].includes(process.env.CLOUDLOCK_UNGUARDED ?? "")) {
    throw new Error("CLOUDLOCK_UNGUARDED is set here, so the lock would cover no step: set it on single later steps");
  }
  const directory = mkdtempSync(path.join(runnerVariable("RUNNER_TEMP"), "cloudlock-"));
  /** @type {Holding} */
  const holding = {
    program: await install(input("version"), directory),
    lockFlags: locks.map((lock) => `--lock=${lock}`),
    directory,
    tmpdir: tmpdir(),
  };
  // This comes first, so that the lock is released even if a cancellation kills us just as we get it.
  store("GITHUB_STATE", "holding", JSON.stringify(holding));

  // Each use of the action marks the later steps with a variable of its own.
  const mark = `CLOUDLOCK_HOLD_${randomBytes(8).toString("hex").toUpperCase()}`;
  buildGate(directory);
  const { id = "", slot = "", fence = "" } = await acquire(holding, `${mark}=${directory}`);
  store("GITHUB_ENV", mark, directory);
  useGate(directory);
  offerShell({ CLOUDLOCK_HELD_LOCK: locks[0], CLOUDLOCK_HELD_ID: id, CLOUDLOCK_SLOT: slot, CLOUDLOCK_FENCE: fence });
  store("GITHUB_STATE", "id", id);
  store("GITHUB_OUTPUT", "id", id);
  store("GITHUB_OUTPUT", "slot", slot);
  store("GITHUB_OUTPUT", "fence", String(fence));
  setResult("");
});

/** @param {string} reason why the lock was not taken, or "" if it was */
function setResult(reason) {
  store("GITHUB_OUTPUT", "acquired", String(reason === ""));
  store("GITHUB_OUTPUT", "reason", reason);
}

/**
 * Takes the lock for the steps that will have the entry in their environment.
 * @param {Holding} holding
 * @param {string} entry
 */
async function acquire({ program, lockFlags, directory }, entry) {
  // An expression that is switched off gives "false", which leaves a switch out.
  const switches = switchInputs.filter((name) => input(name).toLowerCase() !== "false");
  const flags = [...valueInputs, ...switches].filter(input).map((name) => `--${name}=${input(name)}`);
  const fixed = [`--steps-with=${entry}`, "--json", `--id-file=${path.join(directory, "id")}`];
  // Flags that come before every --lock belong to the first.
  const args = ["acquire", ...fixed, ...flags, ...lockFlags];
  const { status, stdout } = await untilJobEnds(directory, (signal) => execute(program, args, { signal }));

  /** @type {Answer} */
  const answer = JSON.parse(stdout || "{}");
  if (status === 0) {
    return answer;
  }
  const { reason = "error" } = answer;
  setResult(reason);
  const why = refusals[reason] ?? `cloudlock ended with ${status}, and the step's log says why`;
  throw new Error(`the lock was not taken: ${why}`);
}

/**
 * Lets later steps use bin/cloudlock-bash, which gives them the variables of a job under "run".
 * @param {Record<string, string | number | undefined>} variables
 */
function offerShell(variables) {
  const entries = Object.entries(variables).filter(([, value]) => value);
  store("GITHUB_ENV", "CLOUDLOCK_ACTION_VARIABLES", entries.map((entry) => entry.join("=")).join("\n"));
  addPath(fileURLToPath(new URL("bin", import.meta.url)));
}
