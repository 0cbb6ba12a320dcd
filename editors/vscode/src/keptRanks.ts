import * as vscode from "vscode";
import { foldAway, refold } from "./folds";
import type { OtherRanks } from "./protocol";
import type { Statuses } from "./statuses";

interface Folded {
  set: string;
  version: number;
  ranges: OtherRanks["ranges"];
}

/** The ranks that stay in sight in each log. The lines that others append are folded away as they come. */
export class KeptRanks implements vscode.Disposable {
  private readonly byLog = new WeakMap<vscode.TextDocument, Folded>();
  private readonly listeners: vscode.Disposable;
  private work = Promise.resolve();

  constructor(
    statuses: Statuses,
    private readonly otherRanks: (log: string, set: string) => Promise<OtherRanks>,
  ) {
    // A failure leaves the new lines in sight until the next change.
    const follow = () => (this.work = this.work.then(() => this.foldNewLines()).catch(() => undefined));
    this.listeners = vscode.Disposable.from(
      statuses.onDidChange(follow),
      vscode.window.onDidChangeActiveTextEditor(follow),
    );
  }

  async keep(editor: vscode.TextEditor, set: string): Promise<void> {
    const { uri, version } = editor.document;
    const others = await this.otherRanks(uri.toString(), set);
    this.forget(editor.document);
    await foldAway(editor, others, 'Try "Show Chosen Ranks".');
    this.byLog.set(editor.document, { set, version, ranges: others.ranges });
  }

  forget(document: vscode.TextDocument): void {
    this.byLog.delete(document);
  }

  dispose(): void {
    this.listeners.dispose();
  }

  private async foldNewLines(): Promise<void> {
    const editor = vscode.window.activeTextEditor;
    const folded = editor && this.byLog.get(editor.document);
    if (!folded || folded.version === editor.document.version) return;
    const { document } = editor;
    const { version } = document;
    const { ranges } = await this.otherRanks(document.uri.toString(), folded.set);
    // Folding selects the lines first, so it must not meet a user who is typing.
    const isQuiet = editor === vscode.window.activeTextEditor && !document.isDirty && document.version === version;
    if (!isQuiet || this.byLog.get(document) !== folded) return;
    this.byLog.set(document, { set: folded.set, version, ranges });
    await refold(editor, folded.ranges, ranges);
  }
}
