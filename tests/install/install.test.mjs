// Installs ranklens outside the checkout in each documented way, and runs the main job from there.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { before, test } from "node:test";
import { documented, executable, root, run, scratch, workspace, write } from "../editors/support.mjs";
import { mainJob } from "../editors/vscode/main-job.mjs";
import { packageExtension, Workbench } from "../editors/vscode/workbench.mjs";

let repository, released;

/** Builds the release once, and gives its file with this ending. */
function release(ending) {
  released ??= run("editors/release", [], { cwd: root }).split("\n");
  return path.join(
    root,
    released.find((file) => file.endsWith(ending)),
  );
}

before(() => {
  // The working tree as one commit, so that what is tested need not be committed first.
  repository = scratch();
  const files = run("git", ["ls-files", "-z", "--cached", "--others", "--exclude-standard"], { cwd: root });
  for (const file of files.split("\0").filter((file) => file && fs.existsSync(path.join(root, file)))) {
    fs.cpSync(path.join(root, file), path.join(repository, file), { verbatimSymlinks: true });
  }
  const git = (...args) =>
    run("git", ["-c", "user.name=test", "-c", "user.email=test@example.org", ...args], { cwd: repository });
  git("init", "--quiet");
  git("add", "--all");
  git("commit", "--quiet", "--no-gpg-sign", "--message", "Test");
});

/** Runs the main job in a Neovim whose only set-up is `init` and what lies under the home folder. */
function mainJobInNeovim({ bin, home = scratch(), init = "", PATH = `${bin}:${process.env.PATH}` }) {
  const env = { PATH, HOME: home, LANG: "C.UTF-8" };
  write(home, ".config/nvim/init.lua", init);
  const job = `
    dofile(${JSON.stringify(path.join(root, "tests/editors/neovim/support.lua"))}).main_job()
    assert(vim.bo.syntax == 'ranklens' and vim.b.current_syntax == 'ranklens', 'no colours')
    vim.cmd.help('ranklens')
    io.write(vim.fn.exepath(require('ranklens.server').executable()))`;
  const output = run("nvim", ["--headless", "-S", write(home, "job.lua", job), "-c", "qall!"], {
    cwd: workspace(),
    env,
  });
  assert.equal(output, path.join(bin, "ranklens"));
}

const lines = (heading) => documented("installing.md", heading).replaceAll("REPOSITORY", `file://${repository}`);

const pluginInCheckout = `vim.opt.runtimepath:append(${JSON.stringify(path.join(root, "editors/nvim"))})`;

/** Shares the checkout's compiled dependencies, and leaves its executable alone. */
function sharingBuilds() {
  const metadata = JSON.parse(run("cargo", ["metadata", "--no-deps", "--format-version=1"], { cwd: root }));
  return {
    ...process.env,
    CARGO_BUILD_BUILD_DIR: metadata.build_directory ?? metadata.target_directory,
    CARGO_INCREMENTAL: "0",
    CARGO_TARGET_DIR: scratch(),
  };
}

function cargo(args, options) {
  const env = sharingBuilds();
  run("cargo", [...args, "--locked"], { env, ...options });
  return env.CARGO_TARGET_DIR;
}

function cargoInstall(...source) {
  const prefix = scratch();
  cargo(["install", "--debug", "--root", prefix, ...source], { cwd: prefix });
  return path.join(prefix, "bin");
}

test("the archive, with its manual, completions and Neovim plugin", () => {
  const home = scratch();
  const archive = release(".tar.gz");
  fs.cpSync(archive, path.join(home, path.basename(archive)));
  run("sh", ["-ec", documented("installing.md", "From the archive")], {
    cwd: home,
    env: { ...process.env, HOME: home },
  });
  const installed = (name) => fs.readFileSync(path.join(home, ".local/share", name), "utf8");
  assert.match(installed("man/man1/ranklens.1"), /^\.TH ranklens/im);
  assert.match(installed("zsh/site-functions/_ranklens"), /triage/);
  assert.match(installed("fish/vendor_completions.d/ranklens.fish"), /triage/);
  assert.match(installed("doc/ranklens/LICENSE-MIT"), /MIT License/);
  assert.match(installed("bash-completion/completions/ranklens"), /triage/);
  mainJobInNeovim({ bin: path.join(home, ".local/bin"), home });
});

test("the .vsix, with the server inside", async (t) => {
  const code = await Workbench.open({ folder: workspace(), vsix: release(".vsix") });
  t.after(() => code.close());
  await mainJob(code);
});

const hasRust = (folder) => ["cargo", "rustc"].some((name) => fs.existsSync(path.join(folder, name)));
const withoutRust = process.env.PATH.split(":")
  .filter((folder) => !hasRust(folder))
  .join(":");

/** Installs with the pip of a new virtual environment, and gives its folder of programs. */
function pipInstall(args, env) {
  const bin = path.join(scratch(), "bin");
  run("python3", ["-m", "venv", path.dirname(bin)]);
  run(path.join(bin, "pip"), ["install", ...args], { env });
  return bin;
}

test("the wheel, with pip and uvx and without Rust", () => {
  const [wheel, env] = [release(".whl"), { ...process.env, PATH: withoutRust, UV_CACHE_DIR: scratch() }];
  if (process.platform === "linux") assert.match(wheel, /-py3-none-manylinux_2_17_/);
  const bin = pipInstall(["--no-index", wheel], env);
  mainJobInNeovim({ bin, PATH: `${bin}:${withoutRust}`, init: pluginInCheckout });
  const summary = run("uvx", ["--offline", "--from", wheel, "ranklens", "triage", "heat.log"], {
    cwd: workspace(),
    env: { ...env, RANKLENS_HOME: scratch() },
  });
  assert.match(summary, /Source src\/heat\.c:12/);
});

test("both editors find what pipx installed, though it is not on PATH", async (t) => {
  const home = scratch();
  const bin = path.join(home, ".local/bin");
  const folders = { PIPX_HOME: scratch(), PIPX_BIN_DIR: bin, PIPX_MAN_DIR: scratch(), UV_CACHE_DIR: scratch() };
  run("pipx", ["install", release(".whl")], { env: { ...process.env, ...folders, PATH: withoutRust } });
  mainJobInNeovim({ bin, home, PATH: withoutRust, init: pluginInCheckout });
  const code = await Workbench.open({ folder: workspace(), vsix: packageExtension(), home });
  t.after(() => code.close());
  await mainJob(code);
});

test("pip install from git", () => {
  const env = { ...sharingBuilds(), MATURIN_PEP517_ARGS: "--profile dev" };
  const [, address] = /^pip install "(.*)"$/m.exec(lines("From source"));
  const bin = pipInstall([address], env);
  assert.match(run(path.join(bin, "pip"), ["show", "--files", "ranklens"]), /LICENSE-APACHE.*LICENSE-MIT/s);
  mainJobInNeovim({ bin, init: pluginInCheckout });
});

test("the crate", () => {
  const packaged = path.join(cargo(["package", "--no-verify"], { cwd: repository }), "package");
  const crate = fs.readdirSync(packaged).find((name) => name.endsWith(".crate"));
  const source = scratch();
  run("tar", ["-xzf", path.join(packaged, crate), "-C", source, "--strip-components=1"]);
  mainJobInNeovim({ bin: cargoInstall("--path", source), init: pluginInCheckout });
});

test("cargo install --git", () => {
  mainJobInNeovim({ bin: cargoInstall("--git", `file://${repository}`, "ranklens"), init: pluginInCheckout });
});

test("vim.pack", (t) => {
  if (/^NVIM v0\.11/.test(run("nvim", ["--version"]))) return t.skip("vim.pack came with Neovim 0.12");
  const sayYes = "vim.fn.confirm = function() return 1 end\n";
  mainJobInNeovim({ bin: path.dirname(executable), init: sayYes + lines("With vim.pack") });
});

test("the lines for lazy.nvim, under a stand-in that does with a spec what lazy.nvim documents", () => {
  const init = `
    vim.go.loadplugins = false
    local spec = ${lines("With lazy.nvim")}
    spec.dir = vim.fn.stdpath('data') .. '/lazy/ranklens'
    vim.system({ 'git', 'clone', spec.url, spec.dir }):wait()
    vim.opt.runtimepath:append(spec.dir)
    spec.config(spec)`;
  mainJobInNeovim({ bin: path.dirname(executable), init });
});
