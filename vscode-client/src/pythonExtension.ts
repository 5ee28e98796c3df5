/** The interpreter chosen in Microsoft's Python extension, which is optional. */

import * as path from "node:path";
import * as vscode from "vscode";

/** The part of its public API that is used here. */
interface Environments {
  getActiveEnvironmentPath(resource?: vscode.Uri): { path: string };
  onDidChangeActiveEnvironmentPath: vscode.Event<unknown>;
}

export class PythonExtension implements vscode.Disposable {
  private environments: Environments | undefined;
  private subscription: vscode.Disposable | undefined;

  constructor(
    private readonly log: vscode.LogOutputChannel,
    private readonly onChange: () => void,
  ) {}

  /** Safe to call again: the extension may be installed, or the workspace trusted, later. */
  async connect(): Promise<void> {
    if (this.environments || !vscode.workspace.isTrusted) {
      return;
    }
    try {
      const extension = vscode.extensions.getExtension<{ environments?: Environments }>("ms-python.python");
      this.environments = (await extension?.activate())?.environments;
      this.subscription = this.environments?.onDidChangeActiveEnvironmentPath(this.onChange);
    } catch (error) {
      this.log.warn(`The Python extension did not start: ${String(error)}`);
    }
  }

  /** An interpreter or environment folder, or "". */
  interpreter(scope: vscode.Uri | undefined): string {
    const chosen = this.environments?.getActiveEnvironmentPath(scope).path ?? "";
    // It answers a bare "python" when nothing is chosen.
    return path.isAbsolute(chosen) ? chosen : "";
  }

  dispose(): void {
    this.subscription?.dispose();
  }
}
