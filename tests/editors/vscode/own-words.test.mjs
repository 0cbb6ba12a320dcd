// A real job that prints its own complaint and exits, and logs that end in other ways.
import fs from "node:fs";
import path from "node:path";
import { after, before, test } from "node:test";
import { root, run, workspace, write } from "../support.mjs";
import { Workbench } from "./workbench.mjs";

const folder = workspace();
const status = ".statusbar-item[id^='ranklens.ranklens']";
const complaint = /the time step 0\.5 exceeds the stable limit/;
const source = fs.readFileSync(path.join(root, "tests/programs/complain.c"), "utf8");

let code;
before(async () => {
  run(path.join(root, "tests/editors/run-failing-job"), [folder]);
  write(folder, "src/complain.c", source);
  write(folder, "stops.log", "[1,0]<stdout>:step 1\n[1,1]<stdout>:step 1\n");
  write(folder, "ends.log", "[1,0]<stdout>:step 1\n[1,1]<stdout>:run complete\n");
  fs.copyFileSync(path.join(root, "tests/editors/stuck.log"), path.join(folder, "stuck.log"));
  code = await Workbench.open({ folder });
});
after(() => code?.close());
const scene = (name, body) => test(name, () => code.scene(name, body));

for (const log of ["plain.log", "tagged.log"]) {
  scene(`a program's own complaint is the reason in ${log}`, async () => {
    const lines = fs.readFileSync(path.join(folder, log), "utf8").split("\n");
    await code.openFile(log);
    await code.lens(complaint).click();
    await code.cursorIsOn(lines.findIndex((line) => complaint.test(line)) + 1);
    await code.page.locator(`${status} .codicon-error`).waitFor();
    await code.hover(complaint);
    await code.press("Escape");
    await code.lens("Summary").click();
    await code.activeTabIs(`${log}.summary.ranklens`);
    await code.editorShows(/(First cause|Best lead): the time step/);
  });
}

scene("F12 goes from any line to the statement that printed it", async () => {
  const lineOf = (text, pattern) => text.split("\n").findIndex((line) => pattern.test(line)) + 1;
  const log = fs.readFileSync(path.join(folder, "tagged.log"), "utf8");
  for (const printed of [complaint, /step .* residual/]) {
    await code.openFile("tagged.log");
    await code.lens("Summary").waitFor();
    await code.goToLine(lineOf(log, printed));
    await code.press("F12");
    await code.isAt("complain.c", lineOf(source, printed));
  }
});

scene("only a job that finished gets the tick", async () => {
  await code.openFile("stops.log");
  await code.page.locator(`${status} .codicon-question`).waitFor();
  await code.openFile("ends.log");
  await code.page.locator(`${status} .codicon-check`).waitFor();
});

scene("the summary of a stuck job names the rank that the others wait for", async () => {
  await code.openFile("stuck.log");
  await code.lens(/Stuck: rank 2 is in MPI_Barrier/).waitFor();
  await code.lens("Summary").click();
  await code.activeTabIs("stuck.log.summary.ranklens");
  await code.editorShows(/Stuck: rank 2 is in MPI_Barrier at deadlock\.c:7/);
});
