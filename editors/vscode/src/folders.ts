import * as vscode from "vscode";

/** VS Code's name for each setting that lists folders. */
export const folderSettings: Record<string, string> = {
  "source-roots": "ranklens.sourceRoots",
  "binary-dirs": "ranklens.binaryDirs",
  "debug-dirs": "ranklens.debugDirs",
};

export async function addFolder(key: unknown): Promise<void> {
  const name = folderSettings[String(key)];
  if (!name) return;
  const dialog = { title: `Folder to add to ${name}`, canSelectFiles: false, canSelectFolders: true };
  const [folder] = (await vscode.window.showOpenDialog(dialog)) ?? [];
  if (!folder) return;
  const settings = vscode.workspace.getConfiguration();
  // An untrusted workspace's folders are ignored.
  const isForUser = !vscode.workspace.workspaceFolders || !vscode.workspace.isTrusted;
  await settings.update(name, [...settings.get<string[]>(name, []), folder.fsPath], isForUser);
}
