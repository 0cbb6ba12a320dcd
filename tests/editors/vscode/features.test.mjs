import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { after, before, test } from "node:test";
import { eventually, executable, root, scratch, workspace, write } from "../support.mjs";
import { mainJob } from "./main-job.mjs";
import { Workbench } from "./workbench.mjs";

const folder = workspace();
const log = "slurm-77.out";
const status = ".statusbar-item[id^='ranklens.ranklens']";
const notification = ".notifications-toasts .notification-list-item";
const crash = "[1,2]<stderr>:wave: /build/wave/src/solver.c:10: grid_fill: Assertion `cells > 0' failed.\n";
const quiet = (count) =>
  Array.from({ length: count }, (_, line) => `[1,${line % 4}]<stdout>:step ${line} ${"fine ".repeat(40)}\n`).join("");

let code;
before(async () => (code = await Workbench.open({ folder })));
after(() => code?.close());
const scene = (name, body) => test(name, () => code.scene(name, body));

async function openLog(name = log) {
  await code.openFile(name);
  await code.lens("By rank").waitFor();
}

async function pickRank(label) {
  await code.page.locator(".quick-input-list .monaco-list-row", { hasText: label }).click();
  await code.shows(".quick-input-count", /1 Selected/);
  await code.page.locator(".quick-input-widget").getByRole("button", { name: "OK" }).click();
}

/** Answers the dialogue with a folder, which is known to be listed once its only entry shows. */
async function chooseFolder(chosen, entry) {
  await code.shows(".quick-input-list", /\.\./);
  await code.page.locator(".quick-input-widget input[type=text]").fill(`${chosen}/`);
  await code.shows(".quick-input-list", new RegExp(`^\\s*\\.\\.\\s+${entry}\\s*$`));
  await code.page.locator(".quick-input-widget").getByRole("button", { name: "OK" }).click();
}

async function colourOf(text) {
  const span = code.editor.locator(".view-line > span > span", { hasText: text }).first();
  return span.evaluate((element) => getComputedStyle(element).color);
}

scene("a command starts the server, on a log that is not open", async () => {
  await code.explorerMenu(log, "ranklens", "Show Summary");
  await code.activeTabIs(`${log}.summary.ranklens`);
  await code.editorShows(/SIGSEGV in solver_step/);
  await code.clickLine(/#\d +advance/);
  await code.press("F12");
  await code.isAt("solver.c", 13);
  await code.shows(".tab", /summary\.ranklens/);
});

scene("the main job", () => mainJob(code));

scene("the lens and the status item lead to the first cause", async () => {
  await openLog();
  await code.shows(".codelens-decoration", /SIGSEGV in solver_step · ranks 1,3.*2 distinct failures.*Summary/s);
  await code.shows(status, /SIGSEGV in solver_step/);
  await code.page.locator(status).click();
  await code.cursorIsOn(10);
  await code.goToLine(2);
  await code.lens("SIGSEGV").click();
  await code.cursorIsOn(10);
});

scene("a long reason leaves room for the rest of the lens, and a number in a view is no colour", async () => {
  const work = "WorkNCCL(SeqNum=6204, OpType=_ALLGATHER_BASE, NumelIn=16032, NumelOut=128256, Timeout(ms)=600000)";
  const timeout = `Watchdog caught collective operation timeout: ${work} ran for 600031 milliseconds before timing out.`;
  write(folder, "nccl.log", `[rank5]:[E1021 03:18:40.412907315 ProcessGroupNCCL.cpp:607] [Rank 5] ${timeout}\n`);
  await openLog("nccl.log");
  const [lens, editor] = await Promise.all([code.lens("By rank"), code.editor].map((it) => it.boundingBox()));
  assert.ok(lens.x + lens.width < editor.x + editor.width, "the lens runs out of the editor");
  await code.lens("Summary").click();
  await code.editorShows(/#6204/);
  await code.hover(/Watchdog/);
  assert.equal(await code.editor.locator(".colorpicker-color-decoration").count(), 0);
});

scene("next and previous failure", async () => {
  await openLog();
  await code.goToLine(26);
  await code.press("F4");
  await code.cursorIsOn(27);
  await code.press("F4");
  await code.cursorIsOn(10);
  await code.press("Shift+F4");
  await code.cursorIsOn(27);
});

scene("the next failure in the by-rank view is its message, far below the heading", async () => {
  write(folder, "long.log", quiet(2000) + crash);
  await openLog("long.log");
  await code.lens("By rank").click();
  await code.activeTabIs("long.log.by-rank.ranklens");
  await code.editorShows(/== rank 0/);
  await code.press("F4");
  await code.editorShows(/cells > 0/);
  await code.press("Enter");
  await code.isAt("long.log", 2001);
});

scene("the lens leads to the words that are underlined", async () => {
  await openLog("heat.log");
  await code.lens("New nonzero").click();
  await code.cursorIsOn(12);
  await code.goToLine(1);
  await code.command("Go to Next Problem (Error");
  await code.cursorIsOn(12);
});

scene("a hover says the demo's message once, with the values of the rank under the cursor", async () => {
  await openLog("heat.log");
  await code.clickLine(/#3 couple/);
  const said = async (pattern) => (await (await code.hover(pattern)).innerText()).match(/New nonzero at \S+/g);
  assert.deepEqual(await said(/here rank 3/), ["New nonzero at (63,0)"]);
  // On the underlined words, VS Code puts the diagnostic into the same hover.
  await code.press("Escape");
  await code.goToLine(12);
  await code.press("End", "ArrowLeft");
  assert.deepEqual(await said(/First cause.*Known issue/s), ["New nonzero at (0,255)"]);
});

/** Only the server's hover has this, and not the diagnostic beside it. */
const explanation = /No other kind of failure|but not why/;

/** With no second try, and with the mouse off the tabs, whose tooltips would close the hover. */
async function hoverOnce() {
  await code.page.mouse.move(5, 500);
  await code.press("Control+k", "Control+i");
}

scene("a failure in the first line and column has a hover", async () => {
  for (const [name, text] of [
    ["first.log", crash],
    ["marked.log", `\ufeff${crash}`],
    ["coloured.log", `\x1b[1;31m${crash.trimEnd()}\x1b[0m\n`],
    ["banner.log", `${"-".repeat(74)}\nMPI_ABORT was invoked on rank 0 in communicator MPI_COMM_WORLD\n`],
    ["bare.log", "free(): invalid pointer\n"],
    ["python.log", 'Traceback (most recent call last):\n  File "a.py", line 1, in <module>\nKeyError: 3\n'],
  ]) {
    write(folder, name, text);
    await openLog(name);
    await code.shows("#status\\.editor\\.selection", /Ln 1, Col 1/);
    await hoverOnce();
    await code.shows(".monaco-hover:visible", explanation);
  }
});

scene("a hover that is asked for while the server starts waits for it", async () => {
  const gate = scratch();
  const script = `#!/bin/sh\n: >${gate}/reached\nuntil [ -e ${gate}/open ]; do sleep 0.1; done\nexec ${executable} "$@"\n`;
  fs.chmodSync(write(gate, "server", script), 0o755);
  await code.openFile(write(folder, "early.log", crash));
  code.configure({ "ranklens.server.path": `${gate}/server` });
  try {
    await eventually(() => fs.accessSync(`${gate}/reached`));
    await hoverOnce();
    // Nothing shows that VS Code has asked.
    await code.page.waitForTimeout(500);
    write(gate, "open", "");
    await code.shows(".monaco-hover:visible", explanation);
  } finally {
    write(gate, "open", "");
    await code.lens("By rank").waitFor();
    code.configure({});
  }
});

scene("without a first cause, it says so", async () => {
  write(folder, "quiet.log", quiet(4));
  await openLog("quiet.log");
  await code.command("ranklens: Go to First Cause");
  await code.shows(notification, /no first cause.*No failure message/);
});

scene("a new server takes over the open views", async () => {
  await openLog();
  await code.press("Control+k", "Enter");
  await code.lens("Summary").click();
  await code.activeTabIs(`${log}.summary.ranklens`);
  await code.command("ranklens: Show By Rank, Merging");
  await code.activeTabIs(`${log}.by-rank.merged.ranklens`);
  await code.clickLine(/rank 2 ready/);
  const files = () => code.page.locator(".tab .monaco-icon-label").evaluateAll((all) => all.map((it) => it.ariaLabel));
  const folderOfView = () => code.editor.getAttribute("data-uri").then(path.dirname);
  const old = await folderOfView();
  await code.command("ranklens: Restart Server");
  await eventually(async () => {
    assert.notEqual(await folderOfView(), old);
    assert.equal((await files()).length, 3);
    assert.ok(!(await files()).join().includes(path.basename(old)));
  });
  await code.activeTabIs(`${log}.by-rank.merged.ranklens`);
  await code.press("Enter");
  await code.isAt(log, 3);
  await code.page.locator(".tab", { hasText: "summary" }).click();
  await code.clickLine(/cells > 0/);
  await code.press("Enter");
  await code.isAt(log, 27);
});

scene("a hover names the setting for missing source, and an action sets it", async () => {
  const elsewhere = scratch();
  write(elsewhere, "src/mesh.c", "\n".repeat(8) + "void grid_fill(int cells) {\n  assert(cells > 0);\n}\n");
  write(folder, "mesh.log", crash.replace("solver.c", "mesh.c"));
  try {
    await openLog("mesh.log");
    await code.clickLine(/Assertion/);
    const hover = await code.hover(/ranklens\.sourceRoots/);
    assert.doesNotMatch(await hover.innerText(), /--source-root/);
    await code.press("Escape", "Control+.");
    await code.codeAction("Add a source folder");
    await chooseFolder(elsewhere, "src");
    await code.clickLine(/Assertion/);
    await code.hover(/assert\(cells.>.0\);/);
    const settings = JSON.parse(fs.readFileSync(`${folder}/.vscode/settings.json`, "utf8"));
    assert.deepEqual(
      settings["ranklens.sourceRoots"].map((it) => path.resolve(it)),
      [elsewhere],
    );
  } finally {
    fs.rmSync(`${folder}/.vscode`, { recursive: true, force: true });
  }
});

scene("the summary names the setting for a missing binary, and an action sets it", async () => {
  const elsewhere = scratch();
  write(elsewhere, "bin/wave", "not a program");
  try {
    await openLog();
    await code.clickLine(/solver_step\+/);
    await code.hover(/ranklens\.binaryDirs/);
    await code.press("Escape");
    await code.lens("Summary").click();
    await code.editorShows(/Note: wave was not found.*ranklens\.binaryDirs/);
    await code.editorHides(/--binary-dir/);
    await code.clickLine(/Note: wave/);
    await code.press("Control+.");
    await code.page.locator(".quick-input-list .monaco-list-row", { hasText: "Add a folder of binaries" }).click();
    await chooseFolder(elsewhere, "bin");
    await code.editorShows(/Note: \S*bin\/wave /);
  } finally {
    fs.rmSync(`${folder}/.vscode`, { recursive: true, force: true });
  }
});

scene("the returns of a progress bar end lines, as a log is edited and grows", async () => {
  const bar = "[1,0]<stderr>:epoch 1:  10%\repoch 1:  50%\repoch 1: 100%\n";
  const steps = (word) => [1, 2, 3].map((step) => `[1,1]<stdout>:${word} ${step}\n`).join("");
  const live = write(folder, "bars.log", bar + steps("step") + crash);
  const failureIsOn = async (line, words, sourceLine) => {
    await code.goToLine(line - 1);
    await code.command("Go to Next Problem (Error");
    await code.cursorIsOn(line);
    await code.press("Escape", "Home");
    await code.hover(words);
    await code.press("Escape", "F12");
    await code.isAt("solver.c", sourceLine);
    await code.openFile("bars.log");
  };
  const lensLeadsTo = async (line) => {
    await code.goToLine(1);
    await code.lens("cells > 0").click();
    await code.cursorIsOn(line);
  };
  const stepsFold = async (word, line) => {
    await code.goToLine(line);
    await code.foldUntilHidden(new RegExp(`${word} 2`));
    await code.editorShows(new RegExp(`100%\\n.*${word} 1.*\\n.*Assertion`));
    await code.command("ranklens: Unfold All Ranks");
    await code.editorShows(new RegExp(`${word} 2`));
    await code.cursorIsOn(line);
  };

  // Until the log is open, its lines are counted in the file, which has 5.
  await code.command("Refresh Explorer");
  await code.explorerMenu("bars.log", "ranklens", "Show Summary");
  await code.activeTabIs("bars.log.summary.ranklens");
  await code.clickLine(/cells > 0/);
  await code.press("Enter");
  await code.isAt("bars.log", 7);
  await code.press("Control+k", "Enter");
  await lensLeadsTo(7);
  await failureIsOn(7, /cells > 0.*rank 2/, 10);
  await stepsFold("step", 4);

  await code.goToLine(2);
  await code.page.keyboard.insertText("my note\n");
  await lensLeadsTo(8);
  await failureIsOn(8, /cells > 0.*rank 2/, 10);
  await stepsFold("step", 5);
  await code.command("File: Revert File");
  await code.editorHides(/my note/);

  fs.appendFileSync(
    live,
    bar + steps("late") + "[1,3]<stderr>:wave: src/solver.c:13: advance: Assertion `dt' failed.\n",
  );
  await code.shows("#status\\.problems", /^\s*2\s+0\s*$/);
  await lensLeadsTo(7);
  await failureIsOn(14, /dt.*rank 3/, 13);
  await stepsFold("late", 11);
});

scene("problems and the outline", async () => {
  await openLog();
  await code.command("View: Focus Problems");
  await code.shows(".markers-panel", /SIGSEGV in solver_step.*ank 3.*cells > 0/s);
  await code.shows("#status\\.problems", /^\s*2\b/);
  await code.screenshot("problems");
  await code.command("View: Toggle Panel Visibility");
  await code.command("Go to Symbol in Editor");
  await code.shows(".quick-input-list", /SIGSEGV.*solver_step.*advance/s);
});

scene("a run of one rank folds in the log", async () => {
  await openLog();
  await code.clickLine(/step 1 done/);
  await code.foldUntilHidden(/step 2 done/);
  await code.editorShows(/step 1 done\n.*Process received signal/);
  await code.command("ranklens: Unfold All Ranks");
  await code.editorShows(/step 2 done/);
});

scene("other ranks fold away, and come back", async () => {
  await openLog();
  await code.command("ranklens: Fold Away Other Ranks");
  await pickRank("rank 3");
  // The first line of a file cannot be folded away.
  await code.editorHides(/\n\[1,[012]\]/);
  assert.equal((await code.lines()).filter((line) => line.startsWith("[1,3]")).length, 10);
  await code.screenshot("only-rank-3");
  await code.command("ranklens: Unfold All Ranks");
  await eventually(async () => assert.equal((await code.lines()).filter(Boolean).length, 31));
});

scene("appended lines of other ranks fold away too, and a view does not offer that", async () => {
  const live = write(folder, "folded.log", quiet(8));
  await openLog("folded.log");
  await code.command("ranklens: Fold Away Other Ranks");
  await pickRank("rank 0");
  await code.editorHides(/step 7/);
  fs.appendFileSync(live, [1, 0, 2, 0, 3].map((rank) => `[1,${rank}]<stdout>:late\n`).join(""));
  await eventually(async () => {
    const labels = (await code.lines()).filter(Boolean).map((line) => line.slice(0, 18));
    assert.deepEqual(
      labels,
      ["step", "step", "late", "late"].map((word) => `[1,0]<stdout>:${word}`),
    );
  });
  await code.lens("By rank").click();
  await code.activeTabIs("folded.log.by-rank.ranklens");
  await code.press("F1");
  await code.page.keyboard.type("ranklens: Ranks");
  await code.shows(".quick-input-list", /Show Chosen Ranks/);
  assert.doesNotMatch(await code.text(".quick-input-list"), /Fold Away/);
});

scene("ranks are picked from a list that marks the failed ones", async () => {
  await openLog();
  await code.command("ranklens: Show Chosen Ranks");
  await code.shows(".quick-input-list .monaco-list-row:has(.codicon-error)", /rank 1.*SIGSEGV/s);
  assert.equal(await code.page.locator(".quick-input-list .codicon-error").count(), 3);
  await code.screenshot("rank-list");
  await pickRank("rank 2");
  await code.activeTabIs(`${log}.ranks-2.ranklens`);
  await code.editorShows(/rank 2 ready/);
  await code.editorHides(/rank 1 ready/);
});

scene("ranks that said the same are merged", async () => {
  await openLog();
  await code.command("ranklens: Show By Rank, Merging");
  await code.editorShows(/== ranks 1,3/);
});

scene("the rank under the cursor is highlighted, and a frame has references", async () => {
  await openLog();
  await code.clickLine(/rank 2 ready/);
  await eventually(async () => assert.equal(await code.editor.locator("[class*=wordHighlight]").count(), 2));
  await code.goToLine(18);
  await code.press("Shift+F12");
  await code.shows(".peekview-title", /References \(2\)/);
});

scene("frames get hints, links and colours", async () => {
  await openLog();
  await code.editorShows(/0x55d1000011c9\].*solver\.c:3/);
  await code.shows(".detected-link", /solver\.c:10/);
  await eventually(async () => {
    const colours = await Promise.all(["[1,2]<stdout>:", "advance", "__libc_start_main", "ready"].map(colourOf));
    assert.equal(new Set(colours).size, 4, colours.join());
  });
});

scene("any line leads to the statement that printed it, in the log and in a view", async () => {
  write(folder, "limits.c", 'void check(double cfl) {\n  printf("CFL number %.3f exceeds limit\\n", cfl);\n}\n');
  write(folder, "slurm-78.out", "[1,0]<stdout>:step 1 done\n[1,1]<stdout>:CFL number 1.040 exceeds limit\n");
  await openLog("slurm-78.out");
  await code.goToLine(2);
  // The server hears of the new file a moment after it is written.
  await eventually(async () => {
    await code.press("F12");
    await code.page.locator(".tab", { hasText: "limits.c" }).first().waitFor({ timeout: 5000 });
  });
  await code.isAt("limits.c", 2);

  await openLog("slurm-78.out");
  await code.lens("By rank").click();
  await code.activeTabIs("slurm-78.out.by-rank.ranklens");
  await code.clickLine(/^CFL number/);
  await code.press("Control+.");
  await code.page.locator(".quick-input-list .monaco-list-row", { hasText: "statement that printed this" }).click();
  await code.isAt("limits.c", 2);
});

scene("a search shows its query first, and the hover has what it finds", async () => {
  const tracker = spawn(process.execPath, [path.join(root, "tests/editors/tracker.mjs")]);
  let printed = "";
  tracker.stdout.on("data", (text) => (printed += text));
  try {
    const remote = await eventually(() => /^.*\n/.exec(printed)?.[0] ?? assert.fail("the tracker did not start"));
    write(folder, ".git/config", `[remote "origin"]\nurl = ${remote}`);
    const answer = async (name) => {
      await code.shows(notification, /lab\/wave for "grid_fill" "Assertion" "cells"\?/);
      assert.equal(printed, remote);
      await code.screenshot("the-question-of-a-search");
      await code.page.locator(notification).getByRole("button", { name, exact: true }).click();
    };
    await openLog();
    await code.goToLine(27);
    await code.command("ranklens: Search Trackers for This Failure");
    await answer("Cancel");
    await code.goToLine(27);
    await code.press("Control+.");
    await code.codeAction("Search trackers for this failure");
    await answer("Search");
    await code.shows(notification, /likely: An empty grid aborts/);
    await code.goToLine(27);
    await code.hover(/An empty grid aborts.*use fewer ranks/s);
  } finally {
    tracker.kill();
    for (const made of [`${folder}/.git`, `${code.state}/home/issues`])
      fs.rmSync(made, { recursive: true, force: true });
  }
});

scene("a failure is saved as a known issue, and a bug report is drafted", async () => {
  await openLog();
  await code.goToLine(27);
  await code.press("Control+.");
  await code.codeAction("Save as known issue");
  await code.shows(".tab.active", /\.md/);
  const [note] = fs.readdirSync(path.join(folder, ".ranklens/issues"));
  await code.openFile(log);
  await code.goToLine(27);
  const hover = await code.hover(/likely/i);
  assert.equal(await hover.locator(`a[data-href$="${note}"]`).count(), 1);
  await code.command("ranklens: Draft a Bug Report");
  await code.activeTabIs(`${log}.report.md`);
  await code.editorShows(/solver_step/);
});

scene("a log's text stays text", async () => {
  const claim = "[run](command:workbench.action.quit) ![x](http://127.0.0.1:9/x.png) $(bug)";
  write(folder, "odd.log", `[1,2]<stderr>:app: a.c:1: f: Assertion \`$(bug) ${claim}' failed.\n`);
  await openLog("odd.log");
  await code.clickLine(/Assertion/);
  const hover = await code.hover(/rank 2/i);
  assert.equal(await hover.locator("img, .codicon-bug, a[data-href^='command:']").count(), 0);
  assert.ok((await hover.innerText()).includes("[run](command:"));

  code.configure({ "ranklens.server.path": claim });
  await code.shows(notification, /Cannot run \[run\]\(command:/);
  code.configure({});
  await code.shows(status, /Assertion/);
});

scene("sync says why it cannot", async () => {
  await code.command("ranklens: Sync Known Issues");
  await code.shows(notification, /tracker/);
});

scene("it attaches to job logs, and to nothing else", async () => {
  const { logs, others } = JSON.parse(fs.readFileSync(path.join(import.meta.dirname, "../file-names.json"), "utf8"));
  for (const name of others) {
    await code.openFile(write(folder, name, `hello ${name}\n`));
    await code.editorShows(new RegExp(`hello ${name}`));
    await code.shows("#status\\.editor\\.mode", /Plain Text|Python/);
  }
  for (const name of logs) {
    await code.openFile(write(folder, name, crash));
    await code.shows("#status\\.editor\\.mode", /Job Log/);
    await code.shows(status, /cells > 0/);
  }
});

scene("it says nothing on ordinary logs", async () => {
  await code.openFile("paper.log");
  await code.press("Control+k", "Enter");
  await code.openFile("build.log");
  await code.press("Control+k", "Enter");
  // Once a log opened after them has its problems, theirs would be there too.
  await openLog();
  await code.shows("#status\\.problems", /^\s*2\s+0\s*$/);
  for (const name of ["paper.log", "build.log"]) {
    await code.openFile(name);
    await code.shows("#status\\.editor\\.mode", /^\s*Log/);
    await code.page.locator(status).waitFor({ state: "hidden" });
  }
});

scene("a pasted trace is read on command", async () => {
  await code.command("File: New Untitled Text File");
  await code.activeTabIs("Untitled-1");
  await code.editor.click();
  await code.page.keyboard.insertText(crash);
  await code.command("ranklens: Read as Job Log");
  await code.shows(status, /cells > 0/);
  await code.goToLine(1);
  await code.press("F12");
  await code.isAt("solver.c", 10);
  await code.command("View: Open Previous Editor");
  await code.command("View: Revert and Close Editor");
});

scene("a crash that arrives shows up in the log and its view", async () => {
  const live = write(folder, "live.log", quiet(8));
  await openLog("live.log");
  await code.press("Control+k", "Enter");
  await code.shows(status, /No failure message/);
  await code.lens("Summary").click();
  await code.editorShows(/No failure message/);
  fs.appendFileSync(live, crash);
  await code.editorShows(/cause.*cells > 0/s);
  await code.openFile("live.log");
  await code.shows(status, /cells > 0/);
});

/** Opens a log, and returns a way to append to it of which no watcher of its folder hears. */
async function openSharedLog(place, name) {
  const onNode = write(scratch(), name, quiet(8));
  fs.linkSync(onNode, path.join(place, name));
  await openLog(path.join(place, name));
  await code.press("Control+k", "Enter");
  await code.shows(status, /No failure message/);
  return (text) => fs.appendFileSync(onNode, text);
}

scene("a log that another node writes is reloaded", async () => {
  const append = await openSharedLog(folder, "shared.log");
  append(crash);
  await code.editorShows(/cells > 0/);
  await code.shows(status, /cells > 0(?!.*behind)/);
  await code.shows("#status\\.problems", /^\s*1\s+0\s*$/);
});

scene("a summary follows a log outside the workspace while it covers its tab", async () => {
  const append = await openSharedLog(scratch(), "outside.log");
  await code.lens("Summary").click();
  await code.editorShows(/No failure message/);
  append(crash);
  await code.editorShows(/cause.*cells > 0/s);
  await code.clickLine(/cells > 0/);
  await code.press("Enter");
  await code.isAt("outside.log", 9);
  await code.editorShows(/cells > 0/);
});

scene("a log that another node writes keeps its edits, and is said to be behind", async () => {
  const append = await openSharedLog(folder, "edited.log");
  await code.goToLine(2);
  await code.page.keyboard.insertText("my note ");
  await code.editorShows(/my note/);
  append(crash);
  await code.shows(status, /cells > 0.*behind the file/);
  await code.screenshot("behind-the-file");
  await code.lens("cells > 0").click();
  await code.activeTabIs("edited.log.line-9.ranklens");
  await code.editorShows(/cells > 0/);
  await code.page.locator(".tab", { hasText: /edited\.log$/ }).click();
  await code.editorShows(/my note/);
  await code.command("File: Revert File");
  await code.editorShows(/cells > 0/);
  await code.shows(status, /cells > 0(?!.*behind)/);
});

scene("a log too big for VS Code is offered as a view, which leads to an excerpt", async () => {
  const big = write(folder, "big.log", quiet(260_000) + crash);
  assert.ok(fs.statSync(big).size > 55e6);
  await code.openFile("big.log");
  await code.page.locator(notification).getByRole("button", { name: "Summary" }).click();
  await code.activeTabIs("big.log.summary.ranklens");
  await code.clickLine(/cells > 0/);
  await code.press("Enter");
  await code.activeTabIs("big.log.line-260001.ranklens");
  await code.editorShows(/step 259999 .*\n.*cells > 0/);
});

scene("reading a big log can be cancelled", async () => {
  write(folder, "slow.log", quiet(100_000));
  const wrapper = write(folder, "server", `#!/bin/sh\necho $$ >${folder}/pid\nexec ${executable} "$@"\n`);
  fs.chmodSync(wrapper, 0o755);
  await openLog();
  code.configure({ "ranklens.server.path": wrapper });
  const pid = await eventually(() => Number(fs.readFileSync(`${folder}/pid`, "utf8")) || assert.fail());
  await code.shows(status, /SIGSEGV/);

  // However fast the machine, a paused server takes long.
  process.kill(pid, "SIGSTOP");
  try {
    await code.explorerMenu("slow.log", "ranklens", "Show By Rank");
    await code.page.locator(notification).getByRole("button", { name: "Cancel" }).click();
  } finally {
    process.kill(pid, "SIGCONT");
  }
  await code.explorerMenu("slow.log", "ranklens", "Show Summary");
  await code.activeTabIs("slow.log.summary.ranklens");
  assert.doesNotMatch(await code.text(".tab"), /by-rank/);
  code.configure({});
  await eventually(() => assert.throws(() => process.kill(pid, 0)));
});

scene("settings apply without a restart", async () => {
  await openLog();
  code.configure({ "ranklens.codeLens": false });
  await code.lens("By rank").waitFor({ state: "hidden" });
  code.configure({});
  await code.lens("By rank").waitFor();
  const file = write(folder, ".ranklens.toml", "code-lens = false\nsorce-roots = []\n");
  await code.lens("By rank").waitFor({ state: "hidden" });
  await code.shows(notification, /\.ranklens\.toml:2.*sorce-roots/);
  fs.rmSync(file);
  await code.lens("By rank").waitFor();
});

scene("a missing executable is reported, and the setting can be mended", async () => {
  await openLog();
  code.configure({ "ranklens.server.path": "/no/such/ranklens" });
  await code.shows(notification, /Cannot run \/no\/such\/ranklens/);
  await code.page.locator(status).waitFor({ state: "hidden" });
  code.configure({});
  await code.shows(status, /SIGSEGV/);
});
