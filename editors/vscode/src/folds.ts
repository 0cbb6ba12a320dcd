import * as vscode from "vscode";
import type { OtherRanks } from "./protocol";

/** `advice` says what to do where there are too many folds. */
export async function foldAway(
  editor: vscode.TextEditor,
  { ranges, omitted }: OtherRanks,
  advice: string,
): Promise<void> {
  await unfoldAll(editor);
  if (ranges.length === 0) return;

  // A fold's first line stays in sight, so each starts on the wanted line before it.
  const folds = ranges.map(({ startLine, endLine }) => {
    const end = editor.document.lineAt(endLine).rangeIncludingLineBreak.end;
    return new vscode.Selection(new vscode.Position(Math.max(startLine - 1, 0), 0), end);
  });
  // A cursor inside a fold would open it again.
  const cursor = folds.find((fold) => fold.contains(editor.selection.active))?.start ?? editor.selection.active;
  editor.selections = folds;
  await vscode.commands.executeCommand("editor.createFoldingRangeFromSelection");
  editor.selection = new vscode.Selection(cursor, cursor);

  if (omitted > 0) {
    void vscode.window.showWarningMessage(
      `${omitted.toString()} runs of lines are past VS Code's limit on folds. ${advice}`,
    );
  }
}

export async function unfoldAll(editor: vscode.TextEditor): Promise<void> {
  const before = editor.selection;
  editor.selection = new vscode.Selection(0, 0, editor.document.lineCount, 0);
  await vscode.commands.executeCommand("editor.removeManualFoldingRanges");
  await vscode.commands.executeCommand("editor.unfoldAll");
  editor.selection = before;
}
