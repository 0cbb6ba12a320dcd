// VS Code hears of no write from another node. All that an extension can do is to revert the active editor.

import * as vscode from "vscode";
import type { Statuses } from "./statuses";

const intervalMs = 1000;

/** The user may switch tabs while the command is on its way, so it is safe only if no tab has edits to lose. */
export function canReload(): boolean {
  return !vscode.window.tabGroups.all.some((group) => group.tabs.some((tab) => tab.isDirty));
}

/** Reloads the active log, if it is behind its file and has no unsaved edits. */
export async function catchUp(statuses: Statuses): Promise<void> {
  const document = vscode.window.activeTextEditor?.document;
  const input = vscode.window.tabGroups.activeTabGroup.activeTab?.input;
  const isActiveTab = input instanceof vscode.TabInputText && input.uri.toString() === document?.uri.toString();
  if (isActiveTab && statuses.of(document)?.behind && !document.isDirty) {
    await vscode.commands.executeCommand("workbench.action.files.revert");
  }
}

/** On a timer, since a busy job's log is behind again as soon as it is reloaded. */
export function reloadLogs(statuses: Statuses): vscode.Disposable {
  const timer = setInterval(() => {
    if (canReload()) void catchUp(statuses);
  }, intervalMs);
  return new vscode.Disposable(() => {
    clearInterval(timer);
  });
}
