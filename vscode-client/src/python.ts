/** Finding Python interpreters and asking them what they are. Nothing here knows VS Code. */

import { execFile } from "node:child_process";
import { existsSync, lstatSync, realpathSync, statSync } from "node:fs";
import * as path from "node:path";
import { promisify } from "node:util";

export interface Python {
  version: [major: number, minor: number];
  hasServer: boolean;
  /** The file endings of the compiled modules that it can load. */
  suffixes: string[];
}

const WINDOWS = process.platform === "win32";
const NAMES = ["python3", "python", "python3.15", "python3.14", "python3.13", "python3.12", "python3.11", "py"];
const PROBE_TIMEOUT_MS = 30_000;
const PROBE = `
import importlib.machinery, importlib.util, json, sys
print()
print(json.dumps({
    "version": sys.version_info[:2],
    "hasServer": importlib.util.find_spec("modellint_server") is not None,
    "suffixes": importlib.machinery.EXTENSION_SUFFIXES,
}))`;

/** Rejects when the program is missing or is not Python 3. */
export async function probe(executable: string, flags: string[], cwd: string): Promise<Python> {
  const options = { cwd, timeout: PROBE_TIMEOUT_MS, windowsHide: true };
  const { stdout } = await promisify(execFile)(executable, [...flags, "-c", PROBE], options);
  // A sitecustomize module may have printed something first.
  return JSON.parse(stdout.trim().split("\n").at(-1) ?? "") as Python;
}

export function isFile(candidate: string): boolean {
  try {
    return statSync(candidate).isFile();
  } catch (error) {
    // A Microsoft Store Python is an app execution alias: a link that can be run, but not followed.
    return (error as NodeJS.ErrnoException).code === "EACCES" && isEntry(candidate);
  }
}

function isEntry(candidate: string): boolean {
  try {
    return !lstatSync(candidate).isDirectory();
  } catch {
    return false;
  }
}

/** The interpreter of a virtual or conda environment, or the argument itself when it is no such folder. */
export function interpreterOf(location: string): string {
  const inside = WINDOWS ? ["Scripts/python.exe", "python.exe"] : ["bin/python"];
  return inside.map((name) => path.join(location, name)).find(isFile) ?? location;
}

/** Every match of a bare name. Relative entries are skipped: they would point into whichever folder is current. */
export function onPath(name: string, searchPath: string): string[] {
  const file = WINDOWS && !name.endsWith(".exe") ? `${name}.exe` : name;
  return searchPath
    .split(path.delimiter)
    .filter((folder) => path.isAbsolute(folder))
    .map((folder) => path.join(folder, file))
    .filter(isFile);
}

export function pythonsOnPath(searchPath: string): string[] {
  return NAMES.flatMap((name) => onPath(name, searchPath));
}

/** Links count both ways: a virtual environment's python links out of the folder, yet runs that environment's code. */
export function isInside(file: string, folder: string): boolean {
  const spellings = [file, real(file), path.join(real(path.dirname(file)), path.basename(file))];
  return spellings.some((spelling) => contains(folder, spelling) || contains(real(folder), spelling));
}

function contains(folder: string, file: string): boolean {
  const relative = path.relative(folder, file);
  return relative.split(path.sep)[0] !== ".." && !path.isAbsolute(relative);
}

function real(file: string): string {
  return existsSync(file) ? realpathSync(file) : file;
}
