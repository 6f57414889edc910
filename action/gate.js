// The gate that keeps "run:" steps from starting once the lock is lost.
//
// The runner looks a step's shell up on PATH, and bash reads the file that BASH_ENV names.
// Both point into the directory "gate", which does not exist while the lock is held. When
// it is lost, cloudlock renames "closed" to that, and each shell there refuses to be a step.

import { mkdirSync, writeFileSync } from "node:fs";
import path from "node:path";
import { addPath, store } from "./runner.js";

/** The shells that "shell:" knows by name. */
const shells = ["bash", "sh", "python", "pwsh"];

/** @param {string} text */
const quoted = (text) => `'${text.replaceAll("'", `'\\''`)}'`;

/**
 * Writes the files that refuse a step.
 * @param {string} directory
 */
export function buildGate(directory) {
  // A shell that the runner did not start itself belongs to a post step or to a clean-up.
  const refusal = `case "$PPID:\${CLOUDLOCK_UNGUARDED-}" in
*:true | *:1) ;;
${process.ppid}:*)
	echo "::error title=cloudlock::the lock is lost, so this step may not start. If it needs no lock, set CLOUDLOCK_UNGUARDED: true in its env"
	exit 76
	;;
esac
`;
  const shell = `#!/bin/sh
${refusal}
cloudlock_path=:$PATH:
cloudlock_gate=:${quoted(path.join(directory, "gate"))}:
while case $cloudlock_path in *"$cloudlock_gate"*) true ;; *) false ;; esac do
	cloudlock_path=\${cloudlock_path%%"$cloudlock_gate"*}:\${cloudlock_path#*"$cloudlock_gate"}
done
cloudlock_path=\${cloudlock_path#:}
PATH=\${cloudlock_path%:}
exec "\${0##*/}" "$@"
`;
  const closed = path.join(directory, "closed");
  mkdirSync(closed);
  writeFileSync(path.join(closed, "refusal"), refusal);
  for (const name of shells) {
    writeFileSync(path.join(closed, name), shell, { mode: 0o755 });
  }
}

/**
 * Makes later steps pass through the gate.
 * @param {string} directory
 */
export function useGate(directory) {
  addPath(path.join(directory, "gate"));
  // This catches a bash that is named by its path. A job's own BASH_ENV is left alone.
  if (!process.env.BASH_ENV) {
    store("GITHUB_ENV", "BASH_ENV", path.join(directory, "gate", "refusal"));
  }
}
