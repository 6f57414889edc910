// The runner's side of an action: inputs, outputs, state, and the programs that it starts.

import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { appendFileSync } from "node:fs";

/**
 * Returns an input, or "" if it was not given.
 * @param {string} name
 */
export function input(name) {
  return (process.env[`INPUT_${name.toUpperCase()}`] ?? "").trim();
}

/**
 * Returns a variable that every runner sets.
 * @param {string} name
 */
export function runnerVariable(name) {
  const value = process.env[name];
  if (!value) {
    throw new Error(`$${name} is not set: this program is a GitHub Action, and needs a runner`);
  }
  return value;
}

/**
 * Sets an output, a variable for later steps, or state for the post step.
 * @param {"GITHUB_OUTPUT" | "GITHUB_ENV" | "GITHUB_STATE"} file
 * @param {string} name
 * @param {string} value
 */
export function store(file, name, value) {
  // No value can guess this delimiter, and so none can set another name.
  const delimiter = randomUUID();
  appendFileSync(runnerVariable(file), `${name}<<${delimiter}\n${value}\n${delimiter}\n`);
}

/**
 * Puts a directory on the PATH of later steps.
 * @param {string} directory
 */
export function addPath(directory) {
  appendFileSync(runnerVariable("GITHUB_PATH"), `${directory}\n`);
}

/**
 * Runs a program without a shell, and lets its stderr into the job's log.
 * @param {string} program
 * @param {string[]} args
 * @param {{env?: NodeJS.ProcessEnv, signal?: AbortSignal}} options env is added to ours, and signal cancels as TERM does
 * @returns {Promise<{status: number | string, stdout: string}>} status is an exit code, or a signal's name
 */
export async function execute(program, args, options = {}) {
  const child = spawn(program, args, { stdio: ["ignore", "pipe", "inherit"], env: { ...process.env, ...options.env } });
  let stdout = "";
  child.stdout.setEncoding("utf8").on("data", (text) => {
    stdout += text;
  });
  // A cancellation signals this process alone.
  const cancel = () => child.kill("SIGTERM");
  process.on("SIGINT", cancel).on("SIGTERM", cancel);
  options.signal?.addEventListener("abort", cancel);
  try {
    const [code, signal] = await once(child, "close");
    return { status: code ?? signal, stdout };
  } finally {
    process.off("SIGINT", cancel).off("SIGTERM", cancel);
  }
}

/**
 * Runs a step, and fails it with an annotation if it throws.
 * @param {() => Promise<void>} work
 */
export async function step(work) {
  try {
    await work();
  } catch (error) {
    const message = error instanceof Error ? error.message : String(error);
    console.log(`::error title=cloudlock::${message.replace(/[%\r\n]/g, encodeURIComponent)}`);
    process.exitCode = 1;
  }
}
