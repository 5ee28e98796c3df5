/** The status bar item. A click shows the logs. */

import * as vscode from "vscode";

const ICONS = { starting: "sync~spin", running: "check", off: "circle-slash", failed: "error" };

export class Status implements vscode.Disposable {
  private readonly item = vscode.window.createStatusBarItem("modellint.status", vscode.StatusBarAlignment.Right);

  constructor() {
    this.item.name = "modellint";
    this.item.command = "modellint.showLogs";
  }

  set(state: keyof typeof ICONS, detail: string): void {
    this.item.text = `$(${ICONS[state]}) modellint`;
    this.item.tooltip = detail;
    this.item.accessibilityInformation = { label: `modellint ${state}` };
    this.item.backgroundColor = state === "failed" ? new vscode.ThemeColor("statusBarItem.errorBackground") : undefined;
    this.item.show();
  }

  dispose(): void {
    this.item.dispose();
  }
}
