import { isDeepStrictEqual } from "node:util";
import * as vscode from "vscode";
import type { FoldingRange } from "vscode-languageclient/node";
import type { OtherRanks } from "./protocol";

/** `advice` says what to do where there are too many folds. */
export async function foldAway(
  editor: vscode.TextEditor,
  { ranges, omitted }: OtherRanks,
  advice: string,
): Promise<void> {
  await unfoldAll(editor);
  await fold(editor, ranges);
  if (omitted > 0) {
    void vscode.window.showWarningMessage(
      `${omitted.toString()} runs of lines are past VS Code's limit on folds. ${advice}`,
    );
  }
}

/** Changes only the folds from the first that differs, since thousands take seconds. */
export async function refold(editor: vscode.TextEditor, old: FoldingRange[], ranges: FoldingRange[]): Promise<void> {
  let same = 0;
  while (same < old.length && isDeepStrictEqual(old[same], ranges[same])) same++;
  const outdated = old[same];
  if (outdated) {
    const before = editor.selections;
    editor.selection = new vscode.Selection(outdated.startLine, 0, editor.document.lineCount, 0);
    await vscode.commands.executeCommand("editor.removeManualFoldingRanges");
    editor.selections = before;
  }
  await fold(editor, ranges.slice(same));
}

async function fold(editor: vscode.TextEditor, ranges: FoldingRange[]): Promise<void> {
  if (ranges.length === 0) return;
  // A fold's first line stays in sight, so each starts on the wanted line before it.
  const folds = ranges.map(({ startLine, endLine }) => {
    const end = editor.document.lineAt(endLine).rangeIncludingLineBreak.end;
    return new vscode.Selection(new vscode.Position(Math.max(startLine - 1, 0), 0), end);
  });
  // A cursor inside a fold would open it again.
  const before = editor.selection;
  const outside = folds.find((fold) => fold.contains(before.active))?.start;
  editor.selections = folds;
  await vscode.commands.executeCommand("editor.createFoldingRangeFromSelection");
  editor.selection = outside ? new vscode.Selection(outside, outside) : before;
}

export async function unfoldAll(editor: vscode.TextEditor): Promise<void> {
  const before = editor.selection;
  editor.selection = new vscode.Selection(0, 0, editor.document.lineCount, 0);
  await vscode.commands.executeCommand("editor.removeManualFoldingRanges");
  editor.selection = before;
  await vscode.commands.executeCommand("editor.unfoldAll");
}
