/** Keeps the right server running, as settings, interpreters and trust change. */

import * as vscode from "vscode";
import { DidChangeConfigurationNotification, type LanguageClient } from "vscode-languageclient/node";
import { createClient } from "./client";
import { chooseServer, type Launch, NoServer } from "./launch";
import { PythonExtension } from "./pythonExtension";
import { folders, isEnabled, pathSetting, SECTION } from "./settings";
import { Status } from "./status";

const SOURCES = {
  setting: "the server named by modellint.path",
  environment: "the server installed in the project's environment",
  bundle: "the bundled server",
};
/** A server that ends twice within this time is not started again unasked. */
const CRASH_WINDOW_MS = 60_000;

export class Controller implements vscode.Disposable {
  private readonly status = new Status();
  private readonly python: PythonExtension;
  private running: { client: LanguageClient; launch: Launch } | undefined;
  private queue = Promise.resolve();
  private lastProblem = "";
  private lastCrash = 0;

  constructor(
    private readonly extensionPath: string,
    private readonly log: vscode.LogOutputChannel,
  ) {
    this.python = new PythonExtension(log, () => void this.update());
  }

  /** Restarts only if another server is now the right one. Otherwise the running one rereads its settings. */
  update(): Promise<void> {
    return this.enqueue(() => this.reconcile());
  }

  restart(): Promise<void> {
    return this.enqueue(async () => {
      this.lastProblem = "";
      await this.stopClient();
      await this.reconcile();
    });
  }

  stop(): Promise<void> {
    return this.enqueue(() => this.stopClient());
  }

  /** The running client, once any start in progress has ended. */
  async client(): Promise<LanguageClient | undefined> {
    await this.queue;
    return this.running?.client;
  }

  dispose(): void {
    this.status.dispose();
    this.python.dispose();
  }

  private enqueue(step: () => Promise<void>): Promise<void> {
    this.queue = this.queue.then(step).catch(async (error: unknown) => {
      await this.stopClient();
      this.report(error);
    });
    return this.queue;
  }

  private async reconcile(): Promise<void> {
    if (!isEnabled()) {
      await this.stopClient();
      this.status.set("off", "Switched off by modellint.enable");
      return;
    }
    await this.python.connect();
    const launch = await this.choose();
    if (this.running && JSON.stringify(this.running.launch) === JSON.stringify(launch)) {
      await this.running.client.sendNotification(DidChangeConfigurationNotification.type, { settings: null });
    } else {
      await this.stopClient();
      await this.start(launch);
    }
  }

  private choose(): Promise<Launch> {
    const scopes = folders().length > 0 ? folders() : [undefined];
    const situation = {
      serverPath: pathSetting("path", scopes[0]),
      interpreters: scopes.map((scope) => pathSetting("interpreter", scope) || this.python.interpreter(scope)).filter(Boolean),
      folders: folders().map((folder) => folder.fsPath),
      trusted: vscode.workspace.isTrusted,
      extensionPath: this.extensionPath,
      searchPath: process.env.PATH ?? "",
    };
    return chooseServer(situation, (line) => this.log.info(line));
  }

  private async start(launch: Launch): Promise<void> {
    const description = `${SOURCES[launch.source]}: ${[launch.command, ...launch.args].join(" ")}`;
    this.log.info(`Starting ${description}`);
    this.status.set("starting", `Starting ${description}`);
    const client: LanguageClient = createClient(launch, this.extensionPath, this.log, {
      resolvedSettings: (scope) => ({
        interpreter: pathSetting("interpreter", scope),
        defaultInterpreter: this.python.interpreter(scope),
      }),
      onExit: () => this.recover(client),
    });
    let errors: string[] = [];
    const showStatus = (): void => {
      if (this.running?.client === client) {
        this.status.set(errors.length > 0 ? "warning" : "running", errors.join("\n") || `Running ${description}`);
      }
    };
    client.onNotification("modellint/status", (status: { errors: string[] }) => {
      errors = status.errors;
      showStatus();
    });
    try {
      await client.start();
    } catch (error) {
      this.log.error(String(error));
      throw new Error(`modellint could not start ${SOURCES[launch.source]} (${launch.command}). The logs say why.`, { cause: error });
    }
    this.running = { client, launch };
    this.lastProblem = "";
    showStatus();
  }

  private recover(client: LanguageClient): void {
    if (this.running?.client !== client) {
      return;
    }
    this.running = undefined;
    const again = Date.now() - this.lastCrash < CRASH_WINDOW_MS;
    this.lastCrash = Date.now();
    if (again) {
      this.report(new Error('The modellint server keeps stopping. See the logs, then run "modellint: Restart Server".'));
    } else {
      void this.update();
    }
  }

  private async stopClient(): Promise<void> {
    const client = this.running?.client;
    this.running = undefined;
    await client?.dispose().catch((error: unknown) => this.log.warn(`The server did not stop cleanly: ${String(error)}`));
  }

  /** The same problem is announced once, however many changes run into it. */
  private report(error: unknown): void {
    const message = error instanceof Error ? error.message : String(error);
    this.log.error(message);
    this.status.set("failed", message);
    if (message === this.lastProblem) {
      return;
    }
    this.lastProblem = message;
    const [label, ...command] =
      error instanceof NoServer
        ? (["Open Settings", "workbench.action.openSettings", `${SECTION}.${error.setting}`] as const)
        : (["Show Logs", "modellint.showLogs", undefined] as const);
    void vscode.window
      .showErrorMessage(message, label)
      .then((choice) => choice && vscode.commands.executeCommand(command[0], command[1]));
  }
}
