/** Choosing the server: the `path` setting, then the project's environment, then the bundle. */

import * as path from "node:path";
import { interpreterOf, isFile, isInside, probe, type Python, pythonsOnPath } from "./python";

export interface Situation {
  /** The `path` setting, or "". */
  serverPath: string;
  /** The interpreters or environments chosen for the workspace folders. */
  interpreters: string[];
  folders: string[];
  trusted: boolean;
  extensionPath: string;
  searchPath: string;
}

export interface Launch {
  command: string;
  args: string[];
  source: "setting" | "environment" | "bundle";
}

/** Its message tells the user what to do about the named setting. */
export class NoServer extends Error {
  constructor(
    message: string,
    readonly setting: string,
  ) {
    super(message);
  }
}

type Log = (line: string) => void;

export async function chooseServer(situation: Situation, log: Log): Promise<Launch> {
  const { serverPath, folders, trusted, extensionPath } = situation;
  if (serverPath && trusted) {
    if (!isFile(serverPath)) {
      throw new NoServer(`modellint.path names ${serverPath}, which is not a file. Correct or clear it.`, "path");
    }
    return { command: serverPath, args: [], source: "setting" };
  }

  // -S skips .pth files, through which an editable install could run the workspace's code.
  const isolation = trusted ? ["-I"] : ["-I", "-S"];
  const project = projectPythons(situation);
  const candidates = [...new Set([...project, ...pythonsOnPath(situation.searchPath)])];
  let bundle: Launch | undefined;
  let unsupported: string | undefined;
  for (const command of candidates) {
    // With nothing chosen, the first usable Python on PATH stands in for the project's environment.
    const isProjects = project.length === 0 || project.includes(command);
    if (bundle && !project.includes(command)) {
      break;
    }
    if (!trusted && folders.some((folder) => isInside(command, folder))) {
      log(`Skipping ${command}: it is inside an untrusted workspace.`);
      continue;
    }
    const python = await usable(command, trusted ? [] : isolation, extensionPath, log);
    if (python?.hasServer && trusted && isProjects) {
      return { command, args: ["-P", "-m", "modellint_server"], source: "environment" };
    }
    if (python && bundleRunsOn(python, extensionPath)) {
      bundle ??= { command, args: [...isolation, path.join(extensionPath, "bundled", "serve.py")], source: "bundle" };
    } else if (python) {
      log(`Skipping ${command}: the bundle has no libcst for it (${python.suffixes[0]}).`);
      unsupported ??= command;
    }
  }
  if (bundle) {
    return bundle;
  }
  throw new NoServer(
    unsupported
      ? `modellint's bundled server is not built for ${unsupported}. Install the .vsix made for this platform, ` +
          "or install modellint into the project's environment."
      : "modellint needs Python 3.11 or newer, and found none. Install one on PATH, or name one in " +
          "modellint.interpreter. Your project can stay on an older Python.",
    "interpreter",
  );
}

function projectPythons({ interpreters, folders }: Situation): string[] {
  if (interpreters.length > 0) {
    return interpreters.map(interpreterOf);
  }
  return folders.flatMap((folder) => [".venv", "venv"].map((name) => interpreterOf(path.join(folder, name)))).filter(isFile);
}

async function usable(command: string, flags: string[], cwd: string, log: Log): Promise<Python | undefined> {
  try {
    const python = await probe(command, flags, cwd);
    const [major, minor] = python.version;
    if (major > 3 || minor >= 11) {
      return python;
    }
    log(`Skipping ${command}: Python ${major}.${minor} is too old to run the server.`);
  } catch (error) {
    log(`Skipping ${command}: it did not run as Python 3 (${String(error).trim().split("\n").at(-1)}).`);
  }
  return undefined;
}

function bundleRunsOn(python: Python, extensionPath: string): boolean {
  const native = path.join(extensionPath, "bundled", "libs", "libcst", "native");
  return python.suffixes.some((suffix) => isFile(native + suffix));
}
