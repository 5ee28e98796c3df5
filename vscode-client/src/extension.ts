/** The entry point: commands, and the events that may change which server runs. */

import * as vscode from "vscode";
import { ExecuteCommandRequest } from "vscode-languageclient/node";
import { Controller } from "./controller";
import { type Explanation, logOf, summary } from "./explanation";
import { pythonPartOf, registerFixAll } from "./fixAll";
import { SECTION } from "./settings";

let active: Controller | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const log = vscode.window.createOutputChannel("modellint", { log: true });
  const controller = new Controller(context.extensionPath, log);
  active = controller;
  context.subscriptions.push(
    log,
    controller,
    registerFixAll(() => controller.client()),
    vscode.commands.registerCommand("modellint.restart", () => controller.restart()),
    vscode.commands.registerCommand("modellint.showLogs", () => log.show(true)),
    vscode.commands.registerCommand("modellint.checkWorkspace", () => execute(controller, "checkWorkspace")),
    vscode.commands.registerCommand("modellint.fixAll", () => fixAll(controller)),
    vscode.commands.registerCommand("modellint.explain", () => explain(controller)),
    vscode.workspace.onDidChangeConfiguration((event) => event.affectsConfiguration(SECTION) && controller.update()),
    vscode.workspace.onDidChangeWorkspaceFolders(() => controller.update()),
    vscode.workspace.onDidGrantWorkspaceTrust(() => controller.restart()),
    vscode.extensions.onDidChange(() => controller.update()),
  );
  void controller.update();
}

export async function deactivate(): Promise<void> {
  await active?.stop();
}

async function fixAll(controller: Controller): Promise<void> {
  const focused = vscode.window.activeNotebookEditor?.notebook.getCells()[0]?.document ?? vscode.window.activeTextEditor?.document;
  const document = focused && pythonPartOf(focused);
  if (document) {
    await execute(controller, "fixAll", document.uri.toString());
  } else {
    void vscode.window.showInformationMessage("Open a Python file to apply modellint's fixes.");
  }
}

async function explain(controller: Controller): Promise<void> {
  const editor = vscode.window.activeTextEditor;
  const log = await logOf(editor?.document.getText(editor.selection) ?? "", () => vscode.env.clipboard.readText());
  if (!log) {
    void vscode.window.showInformationMessage("Select a traceback, or copy it, for modellint to explain.");
    return;
  }
  const progress = { location: vscode.ProgressLocation.Window, title: "modellint: explaining the traceback" };
  const explanation = (await vscode.window.withProgress(progress, () => execute(controller, "explain", log))) as Explanation | null;
  if (!explanation) {
    return;
  }
  const found = explanation.findings[0];
  if (found) {
    const { line, character } = found.range.start;
    await vscode.window.showTextDocument(vscode.Uri.parse(found.uri), { selection: new vscode.Range(line, character, line, character) });
  }
  const page = (found ?? explanation.rules[0])?.page;
  void vscode.window
    .showInformationMessage(summary(explanation), ...(page ? ["Show Rule"] : []))
    .then((chosen) => chosen && page && vscode.commands.executeCommand("vscode.open", vscode.Uri.parse(page)));
}

async function execute(controller: Controller, name: string, ...args: string[]): Promise<unknown> {
  const client = await controller.client();
  if (client) {
    return client.sendRequest(ExecuteCommandRequest.type, { command: `modellint.server.${name}`, arguments: args });
  }
  void vscode.window.showWarningMessage("modellint is not running. Its item in the status bar says why.");
  return null;
}
