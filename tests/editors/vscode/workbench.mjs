// Drives real VS Code: code-server in headless Chromium, through the keyboard and the mouse.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { chromium } from "playwright-core";
import { eventually, executable, onPath, patience, root, run, scratch, write } from "../support.mjs";

/** The command that runs code-server. conda's wrapper mangles arguments, so its script is run directly. */
export function codeServer() {
  const wrapper = onPath("code-server");
  const entry = path.join(wrapper, "../../share/code-server/out/node/entry.js");
  return fs.existsSync(entry) ? [path.join(wrapper, "../node"), entry] : [wrapper];
}

export function packageExtension(...server) {
  const vsix = path.join(scratch(), "ranklens.vsix");
  run(path.join(root, "editors/vscode/package"), [vsix, ...server]);
  return vsix;
}

const quietSettings = {
  ...JSON.parse(fs.readFileSync(path.join(root, "editors/demo/try.json"), "utf8")),
  "editor.minimap.enabled": false,
  "editor.cursorBlinking": "solid",
  "editor.stickyScroll.enabled": false,
  "files.autoSave": "off",
  "files.hotExit": "off",
  "git.enabled": false,
  "security.workspace.trust.startupPrompt": "never",
  "workbench.editor.empty.hint": "hidden",
  "workbench.reduceMotion": "on",
  "workbench.tips.enabled": false,
};

const plain = (text) => text.replaceAll("\u00a0", " ").replaceAll("\u200b", "");

export class Workbench {
  /** Installs `vsix`, unless `state` already holds an extension, and opens `folder`. */
  static async open({ folder, state = scratch(), vsix, settings, trusted = true, height = 1200, home }) {
    const self = new Workbench();
    Object.assign(self, { folder, state });
    write(state, "data/User/settings.json", JSON.stringify({ ...quietSettings, ...settings }));
    self.configure({});

    const [program, ...command] = codeServer();
    command.push("--user-data-dir", `${state}/data`, "--extensions-dir", `${state}/extensions`);
    command.push("--config", write(state, "config.yaml", "auth: none\n"));
    const env = {
      ...process.env,
      ...(home && { HOME: home }),
      EXTENSIONS_GALLERY: "{}",
      RANKLENS_HOME: `${state}/home`,
      XDG_DATA_HOME: state,
      TMPDIR: scratch(),
    };
    // Inside VS Code's own terminal, this would send the commands to that window.
    delete env.VSCODE_IPC_HOOK_CLI;
    if (vsix) run(program, [...command, "--install-extension", vsix], { env });
    else if (!fs.existsSync(`${state}/extensions`)) {
      run(program, [...command, "--install-extension", packageExtension(executable)], { env });
    }

    const off = ["telemetry", "update-check", "getting-started-override", "proxy"];
    if (trusted) off.push("workspace-trust");
    command.push("--bind-addr", "127.0.0.1:0", "--ignore-last-opened", ...off.map((name) => `--disable-${name}`));
    self.server = spawn(program, command, { env, detached: true, stdio: ["ignore", "pipe", "ignore"] });
    let output = "";
    self.server.stdout.on("data", (text) => (output += text));
    try {
      const address = await eventually(() => /http:\/\/127\.0\.0\.1:\d+/.exec(output)?.[0] ?? assert.fail(output));
      self.browser = await chromium.launch({ executablePath: onPath("chromium", "google-chrome", "chromium-browser") });
      self.page = await self.browser.newPage({ viewport: { width: 1400, height } });
      self.page.setDefaultTimeout(patience);
      await self.page.route(
        (url) => url.hostname !== "127.0.0.1",
        (route) => route.abort(),
      );
      await self.page.goto(`${address}/?folder=${folder}`);
      await self.page.locator(".explorer-folders-view .monaco-list-row").first().waitFor();
    } catch (error) {
      await self.close();
      throw error;
    }
    return self;
  }

  async close() {
    await this.browser?.close();
    if (this.server.exitCode !== null) return;
    process.kill(-this.server.pid, "SIGKILL");
    await once(this.server, "exit");
  }

  /** Sets the remote side's settings, whose file VS Code watches. */
  configure(settings) {
    write(this.state, "data/Machine/settings.json", JSON.stringify(settings));
  }

  /** Runs a test's body on a clean workbench, and keeps a picture of how it ended. */
  async scene(name, body) {
    try {
      await body();
    } finally {
      await this.screenshot(name.replace(/\W+/g, "-"));
      await this.press("Escape");
      await this.command("Notifications: Clear All Notifications");
      await this.command("View: Close All Editors");
      await this.editor.waitFor({ state: "hidden" });
    }
  }

  screenshot(name) {
    return this.page.screenshot({ path: path.join(root, "target/screenshots", `${name}.png`) });
  }

  get editor() {
    return this.page.locator(".editor-group-container.active .editor-instance > .monaco-editor");
  }

  async press(...keys) {
    for (const key of keys) await this.page.keyboard.press(key);
  }

  /** Types into the quick input and clicks the row. Whatever takes the focus closes the input, so it tries again. */
  async #quickPick(text, label) {
    const input = this.page.locator(".quick-input-widget input[type=text]");
    const row = this.page.locator(".quick-input-list .monaco-list-row", { hasText: label }).first();
    await eventually(async () => {
      await this.press("F1");
      await input.fill(text, { timeout: 5000 });
      await row.click({ timeout: 10_000 });
    });
  }

  command(title) {
    return this.#quickPick(`>${title}`, title);
  }

  /** Walks down a file's menu in the Explorer, once extensions have added to it. */
  async explorerMenu(file, ...labels) {
    await eventually(async () => {
      await this.press("Escape");
      await this.page.locator(".explorer-folders-view .monaco-list-row", { hasText: file }).click({ button: "right" });
      await this.page.getByRole("menuitem", { name: labels[0] }).waitFor({ timeout: 2000 });
    });
    for (const label of labels) {
      await this.page.getByRole("menuitem", { name: label }).hover();
      await this.press("Enter");
    }
  }

  async codeAction(title) {
    const list = this.page.locator(".action-widget");
    await list.getByText(title).waitFor();
    await eventually(async () => {
      await this.press("ArrowDown");
      assert.ok(plain(await list.locator(".focused").innerText()).includes(title));
    });
    await this.press("Enter");
  }

  async openFile(name) {
    await this.#quickPick(path.resolve(this.folder, name), path.basename(name));
    await this.activeTabIs(path.basename(name));
  }

  async goToLine(line) {
    await this.#quickPick(`:${line}`, new RegExp(`line ${line}\\b`));
    await this.cursorIsOn(line);
  }

  /** Waits until the element's text matches. */
  shows(selector, pattern) {
    return eventually(async () => assert.match(await this.text(selector), pattern));
  }

  async text(selector) {
    return plain((await this.page.locator(selector).allInnerTexts()).join("\n"));
  }

  activeTabIs(name) {
    return eventually(async () =>
      assert.equal(await this.text(".editor-group-container.active .tab.active .label-name"), name),
    );
  }

  cursorIsOn(line) {
    return this.shows("#status\\.editor\\.selection", new RegExp(`Ln ${line},`));
  }

  async isAt(name, line) {
    await this.activeTabIs(name);
    await this.cursorIsOn(line);
  }

  /** The lines in sight, from the top. */
  async lines() {
    const lines = await this.editor
      .locator(".view-line")
      .evaluateAll((all) => all.map((line) => [parseInt(line.style.top), line.textContent]));
    return lines.sort((a, b) => a[0] - b[0]).map(([, text]) => plain(text));
  }

  editorShows(pattern) {
    return eventually(async () => assert.match((await this.lines()).join("\n"), pattern));
  }

  editorHides(pattern) {
    return eventually(async () => assert.doesNotMatch((await this.lines()).join("\n"), pattern));
  }

  line(pattern) {
    const spaced = new RegExp(pattern.source.replaceAll(" ", "\\s"));
    return this.editor.locator(".view-line", { hasText: spaced });
  }

  /** Puts the cursor on the topmost line that matches. */
  clickLine(pattern) {
    // Lines move while an editor opens and when a lens arrives, so both are measured at one moment.
    const boxes = async () => {
      const found = await this.line(pattern).evaluateAll((lines) =>
        lines.map((line) => ({
          line: line.getBoundingClientRect(),
          cursor: line.closest(".monaco-editor").querySelector(".cursor").getBoundingClientRect(),
        })),
      );
      return found.sort((a, b) => a.line.y - b.line.y)[0] ?? assert.fail(`no line matches ${pattern}`);
    };
    return eventually(async () => {
      const { x, y, height } = (await boxes()).line;
      await this.page.mouse.click(x + 20, y + height / 2);
      await eventually(async () => {
        const { line, cursor } = await boxes();
        assert.ok(Math.abs(cursor.y - line.y) < height / 2, `the cursor is not on ${pattern}`);
      }, 3000);
    });
  }

  lens(title) {
    return this.editor.locator(".codelens-decoration a", { hasText: title });
  }

  /** Opens the hover at the cursor until it matches: what a hover needs may still be loading. */
  async hover(pattern) {
    const hover = this.editor.locator(".monaco-hover:visible");
    await eventually(async () => {
      await this.press("Escape", "Control+k", "Control+i");
      await hover.filter({ hasText: pattern }).waitFor({ timeout: 10_000 });
    });
    return hover;
  }

  /** Folds at the cursor until the lines that match are gone: the folds may still be on their way. */
  foldUntilHidden(pattern) {
    return eventually(async () => {
      await this.press("Control+Shift+BracketLeft");
      await eventually(async () => assert.doesNotMatch((await this.lines()).join("\n"), pattern), 3000);
    });
  }
}
