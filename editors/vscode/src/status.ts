import * as vscode from "vscode";
import type { Status } from "./protocol";
import { inert } from "./text";

const longestText = 70;
const icons = { failed: "$(error)", stuck: "$(watch)", unknown: "$(question)", finished: "$(check)" };

/** Shows in the status bar what the server says of the active log. */
export class StatusItem implements vscode.Disposable {
  private readonly statuses = new Map<string, Status>();
  private readonly item = vscode.window.createStatusBarItem(vscode.StatusBarAlignment.Left);
  private readonly listeners = [
    vscode.window.onDidChangeActiveTextEditor(() => {
      this.show();
    }),
    vscode.workspace.onDidCloseTextDocument((document) => {
      this.statuses.delete(document.uri.toString());
      this.show();
    }),
  ];

  update(status: Status): void {
    this.statuses.set(vscode.Uri.parse(status.uri).toString(), status);
    this.show();
  }

  clear(): void {
    this.statuses.clear();
    this.show();
  }

  dispose(): void {
    vscode.Disposable.from(this.item, ...this.listeners).dispose();
  }

  private show(): void {
    const status = this.statuses.get(vscode.window.activeTextEditor?.document.uri.toString() ?? "");
    void vscode.commands.executeCommand("setContext", "ranklens.jobLog", Boolean(status?.text));
    if (!status?.text) {
      this.item.hide();
      return;
    }
    const hasFailures = status.failures > 0;
    const text = status.text.length > longestText ? `${status.text.slice(0, longestText)}…` : status.text;
    this.item.name = "ranklens";
    this.item.text = `${icons[status.outcome]} ${inert(text)}`;
    this.item.tooltip = `${status.text}\n${status.detail}`;
    this.item.command = hasFailures ? "ranklens.firstCause" : "ranklens.byRank";
    this.item.show();
  }
}
