import assert from "node:assert/strict";
import { test } from "node:test";
import { eventually, workspace, write } from "../support.mjs";
import { Workbench } from "./workbench.mjs";

const good = "reading the mesh\ndt = 0.005\nstep 1\nstep 2\nstep 3\nRun completed successfully\n";
const failed = "reading the mesh\ndt = 0.05\nstep 1\nstep 2\napp: grid.c:3: fill: Assertion `n > 0' failed.\n";

test("many jobs, and a failed run beside a good one", async (t) => {
  const folder = workspace();
  const goodLog = write(folder, "array/slurm-7_1.out", good);
  write(folder, "array/slurm-7_2.out", failed);
  const code = await Workbench.open({ folder });
  t.after(() => code.close());

  await code.scene("triage jobs", async () => {
    await code.explorerMenu("array", "ranklens", "Triage Jobs");
    await code.editorShows(/2 jobs: 1 failed, 1 finished/);
    await code.clickLine(/failed +array/);
    await code.press("Enter");
    await code.activeTabIs("slurm-7_2.out.summary.ranklens");
    await code.editorShows(/First cause/);
  });

  await code.scene("compare with a good run", async () => {
    await code.openFile("array/slurm-7_2.out");
    await code.lens("Summary").waitFor();
    await code.command("ranklens: Compare with a Good Run");
    await code.shows(".quick-input-title", /Good run/);
    await eventually(async () => {
      await code.page.locator(".quick-input-widget input[type=text]").fill(goodLog, { timeout: 2000 });
      await code.page
        .locator(".quick-input-list .monaco-list-row", { hasText: "slurm-7_1.out" })
        .waitFor({ timeout: 5000 });
    });
    await code.press("Enter");
    await code.activeTabIs("slurm-7_2.out.differences.ranklens");
    await code.editorShows(/changed +dt = 0\.05 · was 0\.005/);

    await code.command("View: Focus First Editor Group");
    await code.editorShows(/dt = 0\.05\s*\napp: grid\.c/);
    const drawnAfter = (spans) => spans.map((span) => window.getComputedStyle(span, "::after").content).join();
    const marked = code.line(/dt = /).locator("span");
    await eventually(async () => assert.match(await marked.evaluateAll(drawnAfter), /was\s0\.005/));
  });
});
