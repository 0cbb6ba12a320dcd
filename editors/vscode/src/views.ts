import * as path from "node:path";
import * as vscode from "vscode";
import * as lsp from "vscode-languageclient/node";

const makers = ["summary", "byRank", "compare", "jobs"].map((name) => `ranklens.${name}`);

export function isView(uri: vscode.Uri): boolean {
  return /\/ranklens-[^/]+\/[^/]+\.ranklens$/.test(uri.path);
}

export function viewTabs(): { tab: vscode.Tab; uri: vscode.Uri }[] {
  const tabs = vscode.window.tabGroups.all.flatMap((group) => group.tabs);
  return tabs.flatMap((tab) =>
    tab.input instanceof vscode.TabInputText && isView(tab.input.uri) ? [{ tab, uri: tab.input.uri }] : [],
  );
}

/** A view goes with its server, so this keeps the command that makes each one again. */
export class Views {
  private readonly commands = new Map<string, lsp.ExecuteCommandParams>();
  private remaking: string | undefined;

  remember({ command, arguments: [log, ...rest] = [] }: lsp.ExecuteCommandParams, result: unknown): void {
    if (!makers.includes(command)) return;
    // A view stands for its log only on its own server.
    const named: unknown = this.commands.get(String(log))?.arguments?.[0] ?? log;
    const view = vscode.Uri.parse((result as { uri: string }).uri).toString();
    this.commands.set(view, { command, arguments: [named, ...(rest as unknown[])] });
  }

  /** Such a view takes the place of a tab, and must not take the focus. */
  isBeingRemade(uri: vscode.Uri): boolean {
    return path.basename(uri.path) === this.remaking;
  }

  /** Puts a new server's views in place of the open ones, and closes those that it cannot make. */
  async remake(client: lsp.BaseLanguageClient): Promise<void> {
    for (const { uri } of viewTabs()) {
      const command = this.commands.get(uri.toString());
      this.remaking = path.basename(uri.path);
      const made: unknown =
        command && (await client.sendRequest(lsp.ExecuteCommandRequest.type, command).catch(() => undefined));
      this.remaking = undefined;
      const tabs = () => viewTabs().filter((open) => open.uri.toString() === uri.toString());
      if (command && made) {
        this.remember(command, made);
        for (const { tab } of tabs()) await openInPlaceOf(tab, uri, vscode.Uri.parse((made as { uri: string }).uri));
      }
      await vscode.window.tabGroups.close(
        tabs().map(({ tab }) => tab),
        true,
      );
    }
  }
}

function openInPlaceOf(tab: vscode.Tab, old: vscode.Uri, view: vscode.Uri): Thenable<unknown> {
  const editor = vscode.window.visibleTextEditors.find(({ document }) => document.uri.toString() === old.toString());
  return vscode.commands.executeCommand("vscode.open", view, {
    viewColumn: tab.group.viewColumn,
    background: !tab.isActive,
    preserveFocus: !tab.isActive || !tab.group.isActive,
    preview: false,
    selection: editor?.selection,
  });
}
