import * as vscode from "vscode";
import { HoverRequest } from "vscode-languageclient/node";
import { logs, type Server } from "./server";

/** The library's provider comes only once the server runs, so a hover just after the first log opens would be empty. */
export function provideHovers(server: Server): vscode.Disposable {
  return vscode.languages.registerHoverProvider(logs, {
    async provideHover(document, position, token) {
      const client = await server.client();
      if (!client) return undefined;
      const params = client.code2ProtocolConverter.asTextDocumentPositionParams(document, position);
      const hover = await client
        .sendRequest(HoverRequest.type, params, token)
        .catch((error: unknown) => client.handleFailedRequest(HoverRequest.type, token, error, null));
      return client.protocol2CodeConverter.asHover(hover);
    },
  });
}
