import * as vscode from "vscode";
import { offerViewsOfBigLogs } from "./bigLogs";
import { registerCommands } from "./commands";
import { provideHovers } from "./hover";
import { reloadLogs } from "./reload";
import { isLog, Server } from "./server";
import { showStatus } from "./status";
import { Statuses } from "./statuses";
import { viewTabs } from "./views";

let server: Server | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const statuses = new Statuses();
  const started = new Server(context, statuses);
  server = started;

  const serve = (document: vscode.TextDocument) => {
    if (isLog(document)) void started.client();
  };
  const restart = async () => {
    await started.stop();
    vscode.workspace.textDocuments.forEach(serve);
    if (viewTabs().length > 0) await started.client();
  };

  context.subscriptions.push(
    statuses,
    showStatus(statuses),
    reloadLogs(statuses),
    ...registerCommands(started, statuses),
    provideHovers(started),
    offerViewsOfBigLogs(),
    vscode.commands.registerCommand("ranklens.restart", restart),
    vscode.workspace.onDidOpenTextDocument(serve),
    vscode.workspace.onDidGrantWorkspaceTrust(restart),
    vscode.workspace.onDidChangeConfiguration(async (change) => {
      if (change.affectsConfiguration("ranklens.server")) await restart();
      else if (change.affectsConfiguration("ranklens")) await started.sendSettings();
    }),
  );
  vscode.workspace.textDocuments.forEach(serve);
}

export async function deactivate(): Promise<void> {
  await server?.stop();
}
