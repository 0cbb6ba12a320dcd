import * as path from "node:path";
import { minimatch } from "minimatch";
import * as vscode from "vscode";
import manifest from "../package.json";
import { inert } from "./text";

// Past either limit VS Code drops folds, colour and code lenses.
const mostBytes = 20 * 1024 * 1024;
const mostLines = 300_000;

const logNames = ["*.log", "*.out", ...manifest.contributes.languages.flatMap((language) => language.filenamePatterns)];
const views = new Map([
  ["Summary", "ranklens.summary"],
  ["By Rank", "ranklens.byRank"],
]);

/** Watches tabs, not documents, because VS Code hides the biggest documents from extensions. */
export function offerViewsOfBigLogs(): vscode.Disposable {
  const offered = new Set<string>();
  const consider = async () => {
    const input = vscode.window.tabGroups.activeTabGroup.activeTab?.input;
    if (!(input instanceof vscode.TabInputText) || !(await isBigLog(input.uri))) return;
    if (offered.has(input.uri.path)) return;
    offered.add(input.uri.path);

    const name = inert(path.basename(input.uri.path));
    const message = `${name} is too big for VS Code to fold. ranklens can read it from disk.`;
    const command = views.get((await vscode.window.showInformationMessage(message, ...views.keys())) ?? "");
    if (command) await vscode.commands.executeCommand(command, input.uri);
  };
  void consider();
  return vscode.Disposable.from(
    vscode.window.tabGroups.onDidChangeTabs(consider),
    vscode.window.onDidChangeActiveTextEditor(consider),
  );
}

async function isBigLog(uri: vscode.Uri): Promise<boolean> {
  const named = logNames.some((name) => minimatch(uri.path, name, { matchBase: true, dot: true }));
  if (!named || uri.path.endsWith(".ranklens")) return false;
  const document = vscode.workspace.textDocuments.find((open) => open.uri.toString() === uri.toString());
  if (document && document.lineCount > mostLines) return true;
  return vscode.workspace.fs.stat(uri).then(
    ({ size }) => size > mostBytes,
    () => false,
  );
}
