import * as vscode from "vscode";
import * as lsp from "vscode-languageclient/node";
import { inert } from "./text";

/** VS Code offers no code actions in a read-only editor, which a view is. */
export async function pickAction(client: lsp.BaseLanguageClient, editor: vscode.TextEditor): Promise<void> {
  const actions = await client.sendRequest(lsp.CodeActionRequest.type, {
    textDocument: { uri: editor.document.uri.toString() },
    range: client.code2ProtocolConverter.asRange(editor.selection),
    context: { diagnostics: [], triggerKind: lsp.CodeActionTriggerKind.Invoked },
  });
  const commands = (actions ?? []).filter((action) => lsp.Command.is(action));
  const items = commands.map((command) => ({ ...command, label: inert(command.title) }));
  const picked = await vscode.window.showQuickPick(items, { title: "Actions on this line" });
  if (picked) await vscode.commands.executeCommand(picked.command, ...((picked.arguments ?? []) as unknown[]));
}
