/** Building the language client for a chosen server. */

import * as vscode from "vscode";
import { CloseAction, ErrorAction, LanguageClient, RevealOutputChannelOn } from "vscode-languageclient/node";
import { isFixAll } from "./fixAll";
import type { Launch } from "./launch";
import { SECTION } from "./settings";

export interface Hooks {
  /** What the server should see in place of, or besides, the raw settings of a folder. */
  resolvedSettings(scope: vscode.Uri | undefined): object;
  /** The server process ended without being asked to. */
  onExit(): void;
}

/** The library raises several cryptic notifications when a server fails. The caller shows one clear message instead. */
class QuietClient extends LanguageClient {
  override error(message: string, data?: unknown): void {
    super.error(message, data, false);
  }
}

export function createClient(launch: Launch, cwd: string, log: vscode.LogOutputChannel, hooks: Hooks): LanguageClient {
  return new QuietClient(
    SECTION,
    "modellint",
    { command: launch.command, args: launch.args, options: { cwd } },
    {
      documentSelector: [
        { language: "python", scheme: "file" },
        { language: "python", scheme: "untitled" },
        { language: "python", scheme: "vscode-notebook-cell" },
      ],
      outputChannel: log,
      revealOutputChannelOn: RevealOutputChannelOn.Never,
      initializationOptions: { trusted: vscode.workspace.isTrusted, briefHover: true, status: true },
      initializationFailedHandler: () => false,
      errorHandler: {
        error: () => ({ action: ErrorAction.Continue, handled: true }),
        closed: () => {
          hooks.onExit();
          return { action: CloseAction.DoNotRestart, handled: true };
        },
      },
      middleware: {
        provideCodeActions: (document, range, context, token, next) =>
          isFixAll(context.only) ? [] : next(document, range, context, token),
        workspace: {
          configuration: ({ items }) =>
            items.map((item) => {
              const scope = item.scopeUri ? vscode.Uri.parse(item.scopeUri) : undefined;
              return { ...vscode.workspace.getConfiguration(SECTION, scope), ...hooks.resolvedSettings(scope) };
            }),
        },
      },
    },
  );
}
