import * as vscode from "vscode";
import type { Marks } from "./protocol";

const colours = { new: "diffEditor.insertedLineBackground", changed: "editor.findMatchHighlightBackground" };

/** The new and changed lines of logs. An editor loses its decorations when its tab is hidden, so they are kept here. */
export class MarkedLines implements vscode.Disposable {
  private readonly byLog = new Map<string, Marks["marks"]>();
  private readonly styles = Object.entries(colours).map(([kind, colour]) => ({
    kind,
    type: vscode.window.createTextEditorDecorationType({
      isWholeLine: true,
      backgroundColor: new vscode.ThemeColor(colour),
      overviewRulerColor: new vscode.ThemeColor(colour),
      after: { color: new vscode.ThemeColor("editorCodeLens.foreground"), margin: "0 0 0 2em" },
    }),
  }));
  private readonly listeners = [
    vscode.window.onDidChangeVisibleTextEditors(() => {
      this.draw();
    }),
    vscode.workspace.onDidCloseTextDocument((document) => this.byLog.delete(document.uri.toString())),
  ];

  set(document: vscode.TextDocument, marks: Marks["marks"]): void {
    this.byLog.set(document.uri.toString(), marks);
    this.draw();
  }

  dispose(): void {
    for (const held of [...this.listeners, ...this.styles.map(({ type }) => type)]) held.dispose();
  }

  private draw(): void {
    for (const editor of vscode.window.visibleTextEditors) {
      const marks = this.byLog.get(editor.document.uri.toString());
      if (!marks) continue;
      for (const { kind, type } of this.styles) {
        const decorations = marks
          .filter((mark) => mark.kind === kind)
          .map(({ line, was }) => ({
            range: new vscode.Range(line, 0, line, 0),
            renderOptions: was ? { after: { contentText: was } } : {},
          }));
        editor.setDecorations(type, decorations);
      }
    }
  }
}
