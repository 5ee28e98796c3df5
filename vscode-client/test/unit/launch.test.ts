/** Which server is chosen. The interpreters are shell scripts that answer the probe and record that they ran. */

import assert from "node:assert/strict";
import fs from "node:fs";
import { tmpdir } from "node:os";
import * as path from "node:path";
import { afterEach, beforeEach, test } from "node:test";
import { chooseServer, type Situation } from "../../src/launch";
import { pythonsOnPath } from "../../src/python";

let root: string;

beforeEach(() => {
  root = fs.mkdtempSync(path.join(tmpdir(), "modellint-launch-"));
  write("extension/bundled/libs/libcst/native.bundled.so", "");
});
afterEach(() => fs.rmSync(root, { recursive: true }));

function write(name: string, text: string): string {
  const file = path.join(root, name);
  fs.mkdirSync(path.dirname(file), { recursive: true });
  fs.writeFileSync(file, text, { mode: 0o755 });
  return file;
}

function python(name: string, { minor = 12, hasServer = false, suffix = ".bundled.so" } = {}): string {
  const answer = JSON.stringify({ version: [3, minor], hasServer, suffixes: [suffix] });
  return write(name, `#!/bin/sh\n: > "$0.ran"\necho '${answer}'\n`);
}

async function choose(changes: Partial<Situation> = {}): Promise<[string, string]> {
  const situation = {
    serverPath: "",
    interpreters: [],
    folders: [path.join(root, "project")],
    trusted: true,
    extensionPath: path.join(root, "extension"),
    searchPath: path.join(root, "bin"),
    ...changes,
  };
  const launch = await chooseServer(situation, () => {});
  return [launch.source, launch.command];
}

test("the path setting comes first, then the environment, then the bundle", async () => {
  const system = python("bin/python3");
  assert.deepEqual(await choose(), ["bundle", system]);
  const project = python("project/.venv/bin/python", { hasServer: true });
  assert.deepEqual(await choose(), ["environment", project]);
  const serverPath = write("modellint-server", "");
  assert.deepEqual(await choose({ serverPath }), ["setting", serverPath]);
});

test("a wrong path setting is an error, not a silent fallback", async () => {
  python("bin/python3");
  await assert.rejects(choose({ serverPath: path.join(root, "missing") }), /modellint\.path names .*missing/);
});

test("a chosen environment without modellint gets the bundle, whatever is on PATH", async () => {
  python("bin/python3", { hasServer: true });
  const chosen = python("env/bin/python");
  assert.deepEqual(await choose({ interpreters: [path.join(root, "env")] }), ["bundle", chosen]);
});

test("with nothing chosen, an activated environment is the project's", async () => {
  const activated = python("bin/python3", { hasServer: true });
  assert.deepEqual(await choose(), ["environment", activated]);
});

test("a project on an old Python is served by a newer one", async () => {
  const interpreters = [python("env/bin/python", { minor: 8 })];
  write("bin/python3", "#!/bin/sh\nexit 1\n");
  const newer = python("bin/python3.13", { minor: 13 });
  assert.deepEqual(await choose({ interpreters }), ["bundle", newer]);
});

test("a Microsoft Store Python, on which stat fails, is found", async (context) => {
  const alias = python("bin/python3");
  const stat = fs.statSync;
  context.mock.method(fs, "statSync", (file: string) => {
    if (path.dirname(file) === path.dirname(alias)) {
      throw Object.assign(new Error("permission denied"), { code: "EACCES" });
    }
    return stat(file);
  });
  assert.deepEqual(pythonsOnPath(path.dirname(alias)), [alias]);
  assert.deepEqual(await choose(), ["bundle", alias]);
});

test("with no usable Python, the message says what to do", async () => {
  python("bin/python3", { minor: 10 });
  await assert.rejects(choose(), /needs Python 3\.11 or newer/);
  python("bin/python3", { suffix: ".other.so" });
  await assert.rejects(choose(), /not built for .*python3/);
});

test("an untrusted workspace gets the bundle, and none of its programs run", async () => {
  const inside = python("project/.venv/bin/python3", { hasServer: true });
  const serverPath = python("project/server");
  const linked = path.join(root, "link");
  fs.symlinkSync(path.dirname(inside), linked);
  const system = python("bin/python3", { hasServer: true });
  const searchPath = [path.dirname(inside), linked, path.dirname(system)].join(path.delimiter);
  assert.deepEqual(await choose({ trusted: false, serverPath, interpreters: [inside], searchPath }), ["bundle", system]);
  assert.ok(!fs.existsSync(`${inside}.ran`));
});
