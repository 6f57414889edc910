// Finding or downloading the cloudlock program.

import { createHash } from "node:crypto";
import { accessSync, constants, readFileSync, statSync } from "node:fs";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { addPath, execute, runnerVariable } from "./runner.js";

const windows = process.platform === "win32";
const programName = windows ? "cloudlock.exe" : "cloudlock";
const releaseTag = /^v?\d+\.\d+\.\d+(-[\w.-]+)?$/;

/**
 * Returns the path of the program, and sees to it that later steps find the same one.
 * @param {string} version the release that was asked for, or ""
 * @param {string} directory where a download may go
 */
export async function install(version, directory) {
  const installed = version ? undefined : findOnPath();
  if (installed) {
    return installed;
  }
  await download(version || ownVersion(), directory);
  addPath(directory);
  return path.join(directory, programName);
}

/** The action and the program are released together, whether a workflow names a tag or a commit. */
function ownVersion() {
  return JSON.parse(readFileSync(new URL("package.json", import.meta.url), "utf8")).version;
}

function findOnPath() {
  const directories = (process.env.PATH ?? "").split(path.delimiter).filter(path.isAbsolute);
  return directories.map((directory) => path.join(directory, programName)).find(isProgram);
}

/** @param {string} file */
function isProgram(file) {
  try {
    accessSync(file, constants.X_OK);
    return statSync(file).isFile();
  } catch {
    return false;
  }
}

/**
 * Unpacks a release's program into the directory, if its checksum is right.
 * @param {string} version
 * @param {string} directory
 */
async function download(version, directory) {
  if (version !== "latest" && !releaseTag.test(version)) {
    throw new Error("the input version is not valid: write a whole release, such as v1.2.0, or latest");
  }
  const release = version === "latest" ? "latest/download" : `download/v${version.replace(/^v/, "")}`;
  const arch = process.arch === "x64" ? "amd64" : process.arch;
  const name = windows ? `cloudlock_windows_${arch}.zip` : `cloudlock_${process.platform}_${arch}.tar.gz`;

  const checksums = (await get(`${release}/checksums.txt`, directory)).toString();
  const entries = checksums.split("\n").map((line) => line.trim().split(/\s+/));
  const expected = entries.find(([, file]) => file === name)?.[0];
  if (!expected) {
    throw new Error(`the release ${version} has no ${name}: put a cloudlock that was built for this runner on PATH`);
  }
  const bytes = await get(`${release}/${name}`, directory);
  const actual = createHash("sha256").update(bytes).digest("hex");
  if (actual !== expected) {
    throw new Error(`${name} has the checksum ${actual}, but the release lists ${expected}, so it was not unpacked`);
  }

  const archive = path.join(directory, name);
  // Git's tar may come first on a Windows runner's PATH, and cannot read a zip file.
  const tar = windows ? path.join(runnerVariable("SystemRoot"), "System32", "tar.exe") : "tar";
  const { status } = await execute(tar, ["-xf", archive, "-C", directory, programName]);
  if (status !== 0) {
    throw new Error(`cannot unpack ${name}: tar ended with ${status}`);
  }
}

/**
 * Saves a file in the directory, and returns its content.
 * @param {string} file its path under the releases
 * @param {string} directory
 */
async function get(file, directory) {
  const saved = path.join(directory, path.basename(file));
  const fetcher = fileURLToPath(new URL("fetch.js", import.meta.url));
  // Node obeys HTTPS_PROXY and NO_PROXY only if it is told to when it starts.
  const env = { NODE_USE_ENV_PROXY: "1", NODE_NO_WARNINGS: "1" };
  const { status, stdout } = await execute(process.execPath, [fetcher, file, saved], { env });
  if (status !== 0) {
    throw new Error(`cannot download ${file}: ${stdout.trim() || status}`);
  }
  return readFileSync(saved);
}
