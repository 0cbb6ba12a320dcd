import * as vscode from "vscode";
import * as lsp from "vscode-languageclient/node";
import { pickAction } from "./actions";
import { addFolder } from "./folders";
import { foldAway, unfoldAll } from "./folds";
import { KeptRanks } from "./keptRanks";
import { MarkedLines } from "./marks";
import type { Marks, OtherRanks, Ranks } from "./protocol";
import type { Server } from "./server";
import type { Statuses } from "./statuses";
import { inert } from "./text";
import { isView } from "./views";

const onLog = ["summary", "byRank", "firstCause", "draftReport"];
const atCursor = ["showInLog", "showStatement", "nextFailure", "previousFailure", "saveIssue", "searchIssues"];
const patienceMs = 700;

type Log = string | string[];

export function registerCommands(server: Server, statuses: Statuses): vscode.Disposable[] {
  const run = <T>(name: string, ...args: unknown[]) => execute<T>(server, name, args);

  // A code lens or action brings the server's arguments; a menu brings files, or nothing.
  const forward = (name: string, rest: () => unknown[]) =>
    register(name, (...args) =>
      typeof args[0] === "string" ? run(name, ...args) : run(name, chosenLog(args), ...rest()),
    );

  const pickRanks = async (log: Log, title: string) => {
    const { ranks } = await run<Ranks>("ranks", log);
    if (ranks.length === 0) throw new Error("This log names no ranks.");
    const items = ranks.map(({ set, label, detail, failed }) => ({
      set,
      label: `${failed ? "$(error)" : "$(blank)"} ${inert(label)}`,
      description: inert(detail),
    }));
    const picked = await vscode.window.showQuickPick(items, {
      title,
      canPickMany: true,
      matchOnDescription: true,
    });
    if (!picked?.length) throw new vscode.CancellationError();
    return picked.map((item) => item.set).join(",");
  };

  const kept = new KeptRanks(statuses, (log, set) => run<OtherRanks>("otherRanks", log, set));
  const marked = new MarkedLines();
  const compare = async (log: Log, good: string[]) => {
    const editor = vscode.window.activeTextEditor;
    if (editor?.document.uri.toString() === log) {
      // A view, or a log that is too big to reach the server, takes no marks.
      const marks = await run<Marks | null>("marks", log, good);
      if (marks && editor === vscode.window.activeTextEditor) {
        kept.forget(editor.document);
        marked.set(editor.document, marks.marks);
        await foldAway(editor, marks, "The view has every marked line.");
        await vscode.commands.executeCommand("workbench.action.focusSecondEditorGroup");
      }
    }
    return run("compare", log, good);
  };

  return [
    vscode.Disposable.from(kept, marked),
    register("addFolder", addFolder),
    register("actions", async () => {
      const client = await server.client();
      if (client) await pickAction(client, activeEditor());
    }),
    ...onLog.map((name) => forward(name, () => [])),
    ...atCursor.map((name) => forward(name, () => [cursor()])),
    register("syncIssues", (...trackers) => run("syncIssues", ...trackers)),
    register("byRankMerged", (...args) => run("byRank", chosenLog(args), null, { merge: true })),
    register("pickRanks", async (...args) => {
      const log = chosenLog(args);
      await run("byRank", log, await pickRanks(log, "Ranks to show"));
    }),
    register("foldOtherRanks", async () => {
      const editor = activeEditor();
      if (isView(editor.document.uri)) throw new Error('Ranks fold away only in a log. Try "Show Chosen Ranks".');
      await kept.keep(editor, await pickRanks(editor.document.uri.toString(), "Ranks to keep in sight"));
    }),
    register("unfoldRanks", () => {
      kept.forget(activeEditor().document);
      marked.set(activeEditor().document, []);
      return unfoldAll(activeEditor());
    }),
    register("compare", async (...args) => {
      if (typeof args[0] === "string") return run("compare", ...args);
      const log = chosenLog(args);
      return compare(log, await pick({ title: "Good run", canSelectMany: true }));
    }),
    register("jobs", async (...args) => {
      if (typeof args[0] === "string") return run("jobs", ...args);
      const folder = { title: "Folder of jobs", canSelectFiles: false, canSelectFolders: true };
      return run("jobs", args[0] instanceof vscode.Uri ? chosenLog(args) : await pick(folder));
    }),
    register("attach", () => vscode.languages.setTextDocumentLanguage(activeEditor().document, "ranklens")),
  ];
}

function register(name: string, action: (...args: unknown[]) => Thenable<unknown>): vscode.Disposable {
  return vscode.commands.registerCommand(`ranklens.${name}`, async (...args: unknown[]) => {
    try {
      return await action(...args);
    } catch (error) {
      if (error instanceof Error && !(error instanceof vscode.CancellationError)) {
        void vscode.window.showErrorMessage(inert(error.message));
      }
      return undefined;
    }
  });
}

/** Runs a command of the server, and offers to cancel it if it takes long. */
async function execute<T>(server: Server, name: string, args: unknown[]): Promise<T> {
  const client = await server.client();
  if (!client) {
    // The server may have been installed since the last try.
    await server.stop();
    throw new vscode.CancellationError();
  }
  const request = new vscode.CancellationTokenSource();
  const params = { command: `ranklens.${name}`, arguments: args };
  const answer = client.sendRequest<T>(lsp.ExecuteCommandRequest.method, params, request.token);
  const timer = setTimeout(() => {
    // A search waits for the user's answer, and the server shows its progress after that.
    if (name === "searchIssues") return;
    const title = name === "syncIssues" ? "Syncing known issues" : "Reading the log";
    const options = { title, location: vscode.ProgressLocation.Notification, cancellable: true };
    void vscode.window.withProgress(options, async (_, cancel) => {
      cancel.onCancellationRequested(() => {
        request.cancel();
      });
      await Promise.allSettled([answer]);
    });
  }, patienceMs);
  try {
    const result = await answer;
    server.views.remember(params, result);
    return result;
  } catch (error) {
    throw request.token.isCancellationRequested ? new vscode.CancellationError() : error;
  } finally {
    clearTimeout(timer);
    request.dispose();
  }
}

/** The files selected in the Explorer, or else the active tab's, which may be too big to have an editor. */
function chosenLog([clicked, selected]: unknown[]): Log {
  if (Array.isArray(selected) && selected.length > 1) return selected.map(String);
  if (clicked instanceof vscode.Uri) return clicked.toString();
  const input = vscode.window.tabGroups.activeTabGroup.activeTab?.input;
  return (input instanceof vscode.TabInputText ? input : activeEditor().document).uri.toString();
}

async function pick(options: vscode.OpenDialogOptions): Promise<string[]> {
  const picked = await vscode.window.showOpenDialog(options);
  if (!picked?.length) throw new vscode.CancellationError();
  return picked.map(String);
}

function cursor(): lsp.Position {
  const { line, character } = activeEditor().selection.active;
  return { line, character };
}

function activeEditor(): vscode.TextEditor {
  const editor = vscode.window.activeTextEditor;
  if (!editor) throw new Error("Open a log first. For one that is too big, use the Explorer's menu.");
  return editor;
}
