import { constants } from "node:fs";
import { access } from "node:fs/promises";
import { homedir } from "node:os";
import * as path from "node:path";
import * as vscode from "vscode";
import * as lsp from "vscode-languageclient/node";
import { folderSettings } from "./folders";
import { statusNotification } from "./protocol";
import { catchUp } from "./reload";
import type { Statuses } from "./statuses";
import { inert } from "./text";
import { Views } from "./views";

export const logs = ["file", "untitled"].flatMap((scheme) =>
  ["log", "ranklens"].map((language) => ({ scheme, language })),
);

export function isLog(document: vscode.TextDocument): boolean {
  return vscode.languages.match(logs, document) > 0;
}

/** The language server, started when it is first needed. */
export class Server {
  readonly views = new Views();
  private starting: Promise<lsp.LanguageClient | undefined> | undefined;
  private readonly output = vscode.window.createOutputChannel("ranklens", { log: true });

  constructor(
    private readonly context: vscode.ExtensionContext,
    private readonly statuses: Statuses,
  ) {
    context.subscriptions.push(this.output);
  }

  /** Gives nothing if the server could not start, of which the user has then been told. */
  client(): Promise<lsp.LanguageClient | undefined> {
    return (this.starting ??= this.start());
  }

  async sendSettings(): Promise<void> {
    const client = await this.starting;
    await client?.sendNotification(lsp.DidChangeConfigurationNotification.type, { settings: { ranklens: settings() } });
  }

  async stop(): Promise<void> {
    const starting = this.starting;
    this.starting = undefined;
    await (await starting)?.dispose();
    this.statuses.clear();
  }

  private async start(): Promise<lsp.LanguageClient | undefined> {
    const command = await findExecutable(this.context);
    if (command === undefined) return undefined;

    const client = new Client(
      "ranklens",
      { command, args: ["lsp"] },
      {
        documentSelector: logs,
        outputChannel: this.output,
        middleware: { window: { showDocument: (params) => this.show(params) } },
        initializationOptions: () => ({
          settings: settings(),
          trusted: vscode.workspace.isTrusted,
          notifications: true,
          carriageReturnEndsLine: true,
          hoverShowsDiagnostics: true,
          folderSettings,
        }),
      },
    );
    client.onNotification(statusNotification, (status) => {
      this.statuses.update(status);
    });
    client.onNotification(lsp.ShowMessageNotification.type, showMessage);
    // The library also restarts a server that has crashed.
    client.onDidChangeState(({ newState }) => {
      if (newState === lsp.State.Running) void this.views.remake(client);
    });
    // The library reports a failed start itself.
    return client.start().then(
      () => client,
      () => undefined,
    );
  }

  /** Opens a lasting tab: a preview would take the log's place, and go at the first jump to the source. */
  private async show({ uri, selection }: lsp.ShowDocumentParams): Promise<lsp.ShowDocumentResult> {
    if (this.views.isBeingRemade(vscode.Uri.parse(uri))) return { success: true };
    const start = selection && new vscode.Position(selection.start.line, selection.start.character);
    const options = { preview: false, selection: start && new vscode.Range(start, start) };
    const open = () => vscode.commands.executeCommand("vscode.open", vscode.Uri.parse(uri), options);
    await open();
    // The place may lie in lines that the editor does not have yet.
    if (start && this.statuses.of(vscode.window.activeTextEditor?.document)?.behind) {
      await catchUp(this.statuses);
      await open();
    }
    return { success: true };
  }
}

class Client extends lsp.LanguageClient {
  /** The extension registers commands and hovers itself, so that they can wait for the server to start. */
  override registerFeature(feature: lsp.StaticFeature | lsp.DynamicFeature<unknown>): void {
    const method = "registrationType" in feature && feature.registrationType.method;
    if (method !== lsp.ExecuteCommandRequest.method && method !== lsp.HoverRequest.method)
      super.registerFeature(feature);
  }
}

function settings(): unknown {
  return vscode.workspace.getConfiguration().get("ranklens");
}

function showMessage({ type, message }: lsp.ShowMessageParams): void {
  if (type === lsp.MessageType.Error) void vscode.window.showErrorMessage(inert(message));
  else if (type === lsp.MessageType.Warning) void vscode.window.showWarningMessage(inert(message));
  else void vscode.window.showInformationMessage(inert(message));
}

/** The setting, or else the bundled executable, or else the one on PATH or where pipx puts it. */
async function findExecutable(context: vscode.ExtensionContext): Promise<string | undefined> {
  const setting = vscode.workspace.getConfiguration("ranklens").get("server.path", "");
  const wanted = setting.replace(/^~(?=\/)/, homedir());
  const name = wanted || "ranklens";
  const folders = (process.env.PATH ?? "").split(path.delimiter);
  if (!wanted) folders.unshift(context.asAbsolutePath("server"));
  folders.push(path.join(homedir(), ".local/bin"));

  // A relative folder would let the workspace choose the program.
  const candidates = path.isAbsolute(name)
    ? [name]
    : folders.filter((folder) => path.isAbsolute(folder)).map((folder) => path.join(folder, name));
  for (const candidate of candidates) {
    try {
      await access(candidate, constants.X_OK);
      return candidate;
    } catch {
      continue;
    }
  }

  const message = wanted
    ? `Cannot run ${wanted}, which the setting ranklens.server.path names.`
    : "Cannot find the ranklens executable. Put it on PATH, or set ranklens.server.path.";
  void vscode.window.showErrorMessage(inert(message), "Open Settings").then(async (choice) => {
    if (!choice) return;
    await vscode.commands.executeCommand("workbench.action.openSettings", "ranklens.server.path");
  });
  return undefined;
}
