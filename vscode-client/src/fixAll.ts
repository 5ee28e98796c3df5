/**
 * The fix-all actions, which also run on save. The extension offers them itself, for two reasons. VS Code applies an
 * action's edit without looking at its document versions. And it asks for a notebook's action in the first cell, which
 * is often Markdown and so unknown to the server.
 */

import * as vscode from "vscode";
import { type CodeAction, CodeActionRequest, CodeActionResolveRequest, type LanguageClient, Range } from "vscode-languageclient/node";

const COMMAND = "modellint.applyFixAll";
const TITLE = "Apply all safe modellint fixes";
const PLAIN = vscode.CodeActionKind.SourceFixAll.append("modellint");
const NOTEBOOK = vscode.CodeActionKind.Notebook.append(PLAIN.value);

export function isFixAll(kind: vscode.CodeActionKind | undefined): boolean {
  return kind !== undefined && (kind.intersects(PLAIN) || kind.intersects(NOTEBOOK));
}

export function registerFixAll(client: () => Promise<LanguageClient | undefined>): vscode.Disposable {
  // On save, all cells run their action at the same time. Each must see what the one before it did.
  let queue = Promise.resolve();
  const run = (uri: string): Promise<void> => {
    queue = queue.then(async () => {
      const running = await client();
      await (running && apply(running, uri).catch((error: unknown) => running.warn(`Nothing was fixed: ${String(error)}`, undefined, false)));
    });
    return queue;
  };
  return vscode.Disposable.from(
    vscode.commands.registerCommand(COMMAND, run),
    offer({ language: "python" }, PLAIN),
    offer({ scheme: "vscode-notebook-cell" }, NOTEBOOK),
  );
}

/** The document itself, or for another kind of cell the first Python cell of its notebook. */
export function pythonPartOf(document: vscode.TextDocument): vscode.TextDocument | undefined {
  const notebooks = vscode.workspace.notebookDocuments.map((notebook) => notebook.getCells().map((cell) => cell.document));
  const cells = notebooks.find((documents) => documents.includes(document)) ?? [];
  return [document, ...cells].find((part) => part.languageId === "python");
}

function offer(selector: vscode.DocumentFilter, kind: vscode.CodeActionKind): vscode.Disposable {
  const provider: vscode.CodeActionProvider = {
    provideCodeActions(document, _range, context) {
      const part = context.only?.contains(kind) && pythonPartOf(document);
      return part ? [{ title: TITLE, kind, command: { title: TITLE, command: COMMAND, arguments: [part.uri.toString()] } }] : [];
    },
  };
  return vscode.languages.registerCodeActionsProvider(selector, provider, { providedCodeActionKinds: [kind] });
}

/** Under the notebook's kind, the server answers for the whole of a file or notebook, whichever part is named. */
async function apply(client: LanguageClient, uri: string): Promise<void> {
  const context = { diagnostics: [], only: [NOTEBOOK.value] };
  const offered = await client.sendRequest(CodeActionRequest.type, { textDocument: { uri }, range: Range.create(0, 0, 0, 0), context });
  const action = offered?.find((candidate): candidate is CodeAction => "kind" in candidate);
  const edit = action && (await client.sendRequest(CodeActionResolveRequest.type, action)).edit;
  const converted = await client.protocol2CodeConverter.asWorkspaceEdit(edit);
  if (edit && converted && client.validateWorkspaceEdit(edit)) {
    await vscode.workspace.applyEdit(converted);
  }
}
