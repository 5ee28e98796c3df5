/** Reading the `modellint.*` settings. */

import { homedir } from "node:os";
import * as path from "node:path";
import * as vscode from "vscode";
import { onPath } from "./python";

export const SECTION = "modellint";

export function isEnabled(): boolean {
  return vscode.workspace.getConfiguration(SECTION).get("enable", true);
}

export function folders(): vscode.Uri[] {
  return (vscode.workspace.workspaceFolders ?? []).map((folder) => folder.uri);
}

/** A setting that names a program, as an absolute path, or "". It may use `~` and `${workspaceFolder}`. */
export function pathSetting(name: "path" | "interpreter", scope: vscode.Uri | undefined): string {
  const value = vscode.workspace.getConfiguration(SECTION, scope).get(name, "").trim();
  if (!value) {
    return "";
  }
  const base = (scope ?? folders()[0])?.fsPath ?? homedir();
  const expanded = value.replace(/^~(?=$|[\\/])|\$\{userHome\}/, homedir).replaceAll("${workspaceFolder}", () => base);
  const found = path.basename(expanded) === expanded ? onPath(expanded, process.env.PATH ?? "")[0] : undefined;
  return found ?? path.resolve(base, expanded);
}
