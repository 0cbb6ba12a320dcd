import * as vscode from "vscode";
import { canReload } from "./reload";
import type { Statuses } from "./statuses";
import { inert } from "./text";

const longestText = 70;
const icons = { failed: "$(error)", stuck: "$(watch)", unknown: "$(question)", finished: "$(check)" };

/** Shows in the status bar what the server says of the active log. */
export function showStatus(statuses: Statuses): vscode.Disposable {
  const item = vscode.window.createStatusBarItem(vscode.StatusBarAlignment.Left);
  item.name = "ranklens";
  const show = () => {
    const status = statuses.of(vscode.window.activeTextEditor?.document);
    void vscode.commands.executeCommand("setContext", "ranklens.jobLog", Boolean(status?.text));
    if (!status?.text) {
      item.hide();
      return;
    }
    const text = status.text.length > longestText ? `${status.text.slice(0, longestText)}…` : status.text;
    item.text = `${icons[status.outcome]} ${inert(text)}`;
    item.tooltip = `${status.text}\n${status.detail}`;
    if (status.behind && !canReload()) {
      item.text += " (editor is behind the file)";
      item.tooltip += '\nWhile any file has unsaved edits, the log is not reloaded. "File: Revert File" reloads it.';
    }
    item.command = status.failures > 0 ? "ranklens.firstCause" : "ranklens.byRank";
    item.show();
  };
  return vscode.Disposable.from(
    item,
    statuses.onDidChange(show),
    vscode.window.onDidChangeActiveTextEditor(show),
    vscode.window.tabGroups.onDidChangeTabs(show),
  );
}
