import * as vscode from "vscode";
import type { Status } from "./protocol";

/** What the server last said of each open log. */
export class Statuses implements vscode.Disposable {
  private readonly byLog = new Map<string, Status>();
  private readonly changes = new vscode.EventEmitter<void>();
  private readonly closing = vscode.workspace.onDidCloseTextDocument((document) => {
    if (this.byLog.delete(document.uri.toString())) this.changes.fire();
  });

  readonly onDidChange = this.changes.event;

  of(document: vscode.TextDocument | undefined): Status | undefined {
    return document && this.byLog.get(document.uri.toString());
  }

  update(status: Status): void {
    this.byLog.set(vscode.Uri.parse(status.uri).toString(), status);
    this.changes.fire();
  }

  clear(): void {
    this.byLog.clear();
    this.changes.fire();
  }

  dispose(): void {
    vscode.Disposable.from(this.changes, this.closing).dispose();
  }
}
