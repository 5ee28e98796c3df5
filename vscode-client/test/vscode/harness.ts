/**
 * A real VS Code (code-server) with the built .vsix, driven through Chromium. `scripts/test-editor` sets the
 * variables that name the tools. The selectors are VS Code's internals, which is why code-server is pinned.
 */

import assert from "node:assert/strict";
import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import * as path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type Browser, chromium, type Locator, type Page } from "playwright-core";

const PATIENCE_MS = 120_000;
const ATTEMPT_MS = 5000;
const QUIET_EDITOR = {
  "workbench.startupEditor": "none",
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  "workbench.colorTheme": "Dark Modern",
  "chat.disableAIFeatures": true,
  "files.autoSave": "off",
  "editor.minimap.enabled": false,
  "telemetry.telemetryLevel": "off",
  "extensions.autoUpdate": false,
  "extensions.autoCheckUpdates": false,
  "extensions.ignoreRecommendations": true,
  "security.workspace.trust.startupPrompt": "never",
};

interface StartOptions {
  file: string;
  /** The only one on PATH. */
  python?: string;
  untrusted?: boolean;
  interpreters?: string[];
  settings?: object;
}

function required(name: string): string {
  const value = process.env[name];
  if (!value) {
    throw new Error(`${name} is not set. Run this test through scripts/test-editor.`);
  }
  return value;
}

/** Repeats a step until it neither throws nor gives false. Keys are lost when they arrive while VS Code is busy. */
export async function eventually(what: string, step: () => unknown): Promise<void> {
  const deadline = Date.now() + PATIENCE_MS;
  let cause: unknown;
  while (Date.now() < deadline) {
    try {
      if ((await step()) !== false) {
        return;
      }
    } catch (error) {
      cause = error;
    }
    await sleep(250);
  }
  throw new Error(`Timed out waiting until ${what}`, { cause });
}

export class VSCode {
  readonly root = fs.mkdtempSync(path.join(tmpdir(), "modellint-vscode-"));
  readonly workspace = path.join(this.root, "my project");
  page!: Page;
  private server: ChildProcess | undefined;
  private browser: Browser | undefined;

  /** Runs a scenario in a fresh VS Code. A failure leaves a screenshot and prints the extension's log. */
  static async run(name: string, scenario: (code: VSCode) => Promise<void>): Promise<void> {
    const code = new VSCode();
    try {
      await scenario(code);
      assert.doesNotMatch(code.log(), /Traceback|Internal error/);
    } catch (error) {
      await code.screenshot(`${name}-failed`).catch(() => {});
      console.error(code.log());
      throw error;
    } finally {
      await code.close();
    }
  }

  write(name: string, text: string): string {
    const file = path.resolve(this.workspace, name);
    fs.mkdirSync(path.dirname(file), { recursive: true });
    fs.writeFileSync(file, text);
    return file;
  }

  read(name: string): string {
    return fs.readFileSync(path.join(this.workspace, name), "utf8");
  }

  /** A virtual environment with nothing in it but these modules. Returns its interpreter. */
  environment(name: string, modules: Record<string, string> = {}): string {
    const folder = path.join(this.root, name);
    execFileSync(required("MODELLINT_PYTHON"), ["-m", "venv", "--without-pip", folder]);
    const lib = path.join(folder, "lib");
    for (const [file, text] of Object.entries(modules)) {
      this.write(path.join(lib, fs.readdirSync(lib)[0] ?? "", "site-packages", file), text);
    }
    return path.join(folder, "bin", "python");
  }

  /** What `modellint check --fix` makes of a file, away from the workspace. */
  fixedByCommandLine(name: string, text: string): string {
    const file = this.write(path.join(this.root, "command line", name), text);
    execFileSync(required("MODELLINT_PYTHON"), ["-m", "modellint", "check", "--fix", "--no-cache", name], { cwd: path.dirname(file) });
    return fs.readFileSync(file, "utf8");
  }

  async start(options: StartOptions): Promise<void> {
    const home = required("MODELLINT_CODE_SERVER");
    const extensions = path.join(this.root, "extensions");
    const node = path.join(home, "bin", "node");
    const entry = [path.join(home, "share/code-server/out/node/entry.js")];
    entry.push("--user-data-dir", path.join(this.root, "user"), "--extensions-dir", extensions);
    const env = {
      HOME: path.join(this.root, "home"),
      PATH: options.python ? path.dirname(options.python) : path.join(this.root, "nothing"),
      // Keeps VS Code from taking PATH from a login shell.
      VSCODE_CLI: "1",
      EXTENSIONS_GALLERY: "{}",
      STAND_IN_INTERPRETERS: JSON.stringify(options.interpreters ?? []),
    };
    this.write(path.join(this.root, "user/User/settings.json"), JSON.stringify({ ...QUIET_EDITOR, ...options.settings }));
    if (options.interpreters) {
      fs.cpSync("test/fixtures/python-extension", path.join(extensions, "ms-python.python-0.0.1"), { recursive: true });
    }
    execFileSync(node, [...entry, "--install-extension", required("MODELLINT_VSIX")], { env, timeout: PATIENCE_MS });

    const flags = ["--bind-addr", "127.0.0.1:0", "--auth", "none", "--disable-telemetry", "--disable-update-check"];
    flags.push("--disable-proxy", ...(options.untrusted ? [] : ["--disable-workspace-trust"]));
    this.server = spawn(node, [...entry, ...flags], { env, detached: true, stdio: ["ignore", "pipe", "ignore"] });
    let output = "";
    this.server.stdout?.on("data", (chunk) => (output += chunk));
    const address = (): string | undefined => /listening on http:\/\/(127\.0\.0\.1:\d+)\//.exec(output)?.[1];
    await eventually("code-server listens", () => address() !== undefined);

    this.browser = await chromium.launch({
      executablePath: required("MODELLINT_CHROMIUM"),
      args: ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
    });
    this.page = await this.browser.newPage({ viewport: { width: 1280, height: 760 } });
    this.page.setDefaultTimeout(PATIENCE_MS);
    const file = `vscode-remote://${address()}${encodeURI(path.join(this.workspace, options.file))}`;
    const query = new URLSearchParams({ folder: this.workspace, payload: JSON.stringify([["openFile", file]]) });
    await this.page.goto(`http://${address()}/?${query.toString().replaceAll("+", "%20")}`);
    await this.find(".view-line").waitFor();
  }

  find(selector: string, hasText?: string | RegExp): Locator {
    return this.page.locator(selector, { hasText }).filter({ visible: true }).first();
  }

  /** One try, for use inside `eventually`. */
  async expect(selector: string, hasText?: string | RegExp): Promise<void> {
    await this.find(selector, hasText).waitFor({ timeout: ATTEMPT_MS });
  }

  squiggles(count: number): Promise<void> {
    const all = this.page.locator(".squiggly-warning, .squiggly-error");
    return eventually(`there are ${count} squiggles`, async () => (await all.count()) === count);
  }

  /** Whether a Markdown preview, which is a frame of its own, shows this heading. */
  async rendersHeading(text: string): Promise<boolean> {
    const counts = await Promise.all(this.page.frames().map((frame) => frame.locator("h1", { hasText: text }).count()));
    return counts.some(Boolean);
  }

  status(state: string): Promise<void> {
    return this.find(`.statusbar-item[aria-label*="modellint ${state}"]`).waitFor();
  }

  command(title: string, select?: () => Promise<void>): Promise<void> {
    return this.pick(`>${title}`, title, select);
  }

  /** Types into Quick Open, and accepts once the focused row shows this label. Only what `select` selects stays so. */
  async pick(text: string, label: string, select?: () => Promise<void>): Promise<void> {
    await eventually(`Quick Open offers ${label}`, async () => {
      await this.page.keyboard.press("Escape");
      await select?.();
      await this.page.keyboard.press("F1");
      await this.find(".quick-input-box input").fill(text, { timeout: ATTEMPT_MS });
      await this.expect(".quick-input-list .monaco-list-row.focused", label);
    });
    await this.page.keyboard.press("Enter");
  }

  /** Puts the caret on the first squiggle. */
  async clickSquiggle(): Promise<void> {
    const box = await this.find(".squiggly-warning, .squiggly-error").boundingBox({ timeout: ATTEMPT_MS });
    await this.page.mouse.click((box?.x ?? 0) + 12, (box?.y ?? 0) + 8);
  }

  /** Opens the menu of code actions at the first squiggle, with this action focused. */
  openQuickFix(title: string | RegExp): Promise<void> {
    return eventually("the quick-fix is offered", async () => {
      await this.page.keyboard.press("Escape");
      await this.clickSquiggle();
      // VS Code asks for actions only when the caret moves, and the click may find it already there.
      await this.page.keyboard.press("ArrowRight");
      await this.expect(".lightBulbWidget, [class*=codicon-gutter-lightbulb]");
      await this.page.keyboard.press("Control+.");
      await this.expect(".action-widget .monaco-list-row.focused", title);
    });
  }

  saveUntil(name: string, isExpected: (text: string) => boolean): Promise<void> {
    return eventually(`${name} is saved as expected`, async () => {
      await this.page.keyboard.press("Control+s");
      return isExpected(this.read(name));
    });
  }

  async screenshot(name: string): Promise<void> {
    await this.page.screenshot({ path: path.join("build", "screenshots", `${name}.png`) });
  }

  /** The extension's output channel. */
  log(): string {
    const logs = path.join(this.root, "user", "logs");
    const names = fs.existsSync(logs) ? fs.readdirSync(logs, { recursive: true, encoding: "utf8" }) : [];
    const ours = names.filter((name) => name.endsWith("modellint.log"));
    return ours.map((name) => fs.readFileSync(path.join(logs, name), "utf8")).join("");
  }

  private async close(): Promise<void> {
    await this.browser?.close();
    if (this.server?.pid && this.server.exitCode === null) {
      const exited = once(this.server, "exit");
      process.kill(-this.server.pid, "SIGKILL");
      await exited;
    }
    fs.rmSync(this.root, { recursive: true, force: true, maxRetries: 10 });
  }
}
