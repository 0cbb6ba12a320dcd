// The server's additions to LSP, as docs/protocol.md describes them.

import { type FoldingRange, NotificationType } from "vscode-languageclient/node";

export interface Status {
  uri: string;
  text: string;
  detail: string;
  outcome: "failed" | "stuck" | "finished" | "unknown";
  failures: number;
  behind: boolean;
}

export const statusNotification = new NotificationType<Status>("ranklens/status");

export interface Ranks {
  ranks: { set: string; label: string; detail: string; failed: boolean }[];
}

export interface OtherRanks {
  ranges: FoldingRange[];
  omitted: number;
}

export interface Marks extends OtherRanks {
  marks: { line: number; kind: "new" | "changed"; was: string }[];
}
