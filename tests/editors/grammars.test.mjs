import assert from "node:assert/strict";
import fs from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";
import { test } from "node:test";
import oniguruma from "vscode-oniguruma";
import textmate from "vscode-textmate";
import { root, run, scratch, write } from "./support.mjs";

// Each line, with everything that is coloured in it written as «kind text».
const marked = [
  "«rank [1,3]<stderr>:»«process [node01:04321]» [ 1] ./app(step+«address 0x1c»)[«address 0x55d0c0de11c9»]",
  "«rank [1,0]<stderr>:»«process [0]PETSC ERROR:» «rank [1,3]<stderr>:»«frame #3» couple() at «position src/heat.c:12»",
  "«rank [1,3][node01:4321]<stdout>:» «rank [12]<stddiag>:» text",
  "«rank   7:» step 4 at 10:15:02",
  "«rank [3]» «process [node01:987  :0:987]» Caught «signal SIGSEGV» in «position ../grid.F90:7»",
  "«rank [default2]:»«rank [rank10]:» see «link https://example.org/a.c:1»",
  "«process ==4321==» Invalid read",
  "«rule ------------------------------»",
  "«heading == rank 3, node01 ==»",
  "«heading First cause:» «signal SIGABRT»",
  "«heading Stuck:» rank 2",
  "«rank [rank 2, pid 4321 on node01]» TID 4321:",
  "«heading    Stack»",
  "«omission    … 3 more frames»",
  "10:15:02 [ 45%] [3/20] issue#4 SIGNAL 10x3 example.com:80 [12:34:56] Stacking",
];
const lines = marked.map((line) => line.replace(/«\w+ (.*?)»/g, "$1"));

/** Writes a line as above, given the kind at each of its characters. */
function mark(line, kinds) {
  const runs = [];
  [...line].forEach((character, index) => {
    const last = runs.at(-1);
    if (last && last.kind === kinds[index]) last.text += character;
    else runs.push({ kind: kinds[index], text: character });
  });
  return runs.map(({ kind, text }) => (kind ? `«${kind} ${text}»` : text)).join("");
}
const joined = (line) => line.replaceAll("»«rank [rank", "[rank");

async function textMateKinds(scopeName) {
  const wasm = createRequire(import.meta.url).resolve("vscode-oniguruma/release/onig.wasm");
  await oniguruma.loadWASM(fs.readFileSync(wasm));
  const folder = path.join(root, "grammars/textmate");
  const grammars = fs.readdirSync(folder).map((name) => JSON.parse(fs.readFileSync(path.join(folder, name), "utf8")));
  grammars.push({ scopeName: "text.log", patterns: [] });
  const registry = new textmate.Registry({
    onigLib: Promise.resolve(oniguruma),
    loadGrammar: async (wanted) => grammars.find((grammar) => grammar.scopeName === wanted),
    getInjections: (scope) => (scope === "text.log" ? ["text.ranklens.injection"] : []),
  });
  const grammar = await registry.loadGrammar(scopeName);
  return (line) =>
    grammar
      .tokenizeLine(line, null)
      .tokens.flatMap((token) => Array(token.endIndex - token.startIndex).fill(token.scopes[1]?.split(".").at(-2)));
}

test("the TextMate grammar", async () => {
  const kinds = await textMateKinds("text.ranklens");
  assert.deepEqual(
    lines.map((line) => mark(line, kinds(line))),
    marked.map(joined),
  );
});

test("only what parallel jobs print is injected into VS Code's log language", async () => {
  const kinds = await textMateKinds("text.log");
  assert.equal(mark(lines[1], kinds(lines[1])), marked[1].replace(/«(?:frame|position) (.*?)»/g, "$1"));
  for (const line of ["[1] [2] [3]", "12: error"]) assert.equal(mark(line, kinds(line)), line);
});

test("the Vim syntax", () => {
  const folder = scratch();
  const script = `
    vim.cmd.edit(arg[1])
    vim.cmd.source(arg[2])
    local kinds = {}
    for number, line in ipairs(vim.fn.getline(1, '$')) do
      kinds[number] = vim.tbl_map(function(column)
        return vim.fn.synIDattr(vim.fn.synID(number, column, 1), 'name'):sub(9):lower()
      end, vim.str_utf_pos(line))
    end
    io.write(vim.json.encode(kinds))`;
  const files = [write(folder, "kinds.lua", script), write(folder, "lines", lines.join("\n"))];
  const kinds = JSON.parse(run("nvim", ["--clean", "-l", ...files, path.join(root, "grammars/vim/ranklens.vim")]));
  assert.deepEqual(
    lines.map((line, index) => mark(line, kinds[index])),
    marked.map(joined),
  );
});
