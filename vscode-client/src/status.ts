/** The status bar item. A click shows the logs. */

import * as vscode from "vscode";

const ICONS = { starting: "sync~spin", running: "check", warning: "warning", off: "circle-slash", failed: "error" };
const BACKGROUNDS: Record<string, string> = { warning: "statusBarItem.warningBackground", failed: "statusBarItem.errorBackground" };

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
    const background = BACKGROUNDS[state];
    this.item.backgroundColor = background ? new vscode.ThemeColor(background) : undefined;
    this.item.show();
  }

  dispose(): void {
    this.item.dispose();
  }
}
