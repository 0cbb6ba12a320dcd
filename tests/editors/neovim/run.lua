-- Usage: nvim --clean -l tests/editors/neovim/run.lua [PART OF A TEST'S NAME]
-- Runs each test in a Neovim of its own, in a fresh copy of the workspace.
local here = vim.fs.dirname(vim.fs.abspath(arg[0]))
local root = vim.fs.normalize(here .. '/../../..')
package.path = here .. '/?.lua;' .. package.path

local tests = {}
for _, file in ipairs({
  'reading',
  'attaching',
  'big_and_growing',
  'comparing',
  'own_words',
  'searching',
  'finding_the_way',
  'stuck',
}) do
  tests = vim.tbl_extend('error', tests, require(file))
end

if arg[1] == '--child' then
  -- A script runs verbosely, which turns some of Neovim's quiet failures into errors.
  vim.o.verbose = 0
  vim.opt.runtimepath:prepend(root .. '/editors/nvim')
  vim.cmd('runtime plugin/ranklens.lua')
  local ok, problem = xpcall(tests[arg[2]], debug.traceback)
  io.stderr:write(problem or vim.v.errmsg)
  vim.cmd.cquit({ count = (ok and vim.v.errmsg == '') and 0 or 1 })
end

local executable = vim.env.RANKLENS or root .. '/target/debug/ranklens'
local passed, failed = 0, 0
for name in vim.spairs(tests) do
  if name:find(arg[1] or '', 1, true) then
    local scratch = vim.fn.tempname()
    local workspace = scratch .. '/wave'
    vim.fn.mkdir(workspace, 'p')
    local demo = root .. '/editors/demo/'
    vim.system({ 'cp', '-R', here .. '/../workspace/.', demo .. 'heat.log', demo .. 'src', workspace }):wait()
    local env = {
      PATH = vim.fs.dirname(executable) .. ':' .. vim.env.PATH,
      RANKLENS_HOME = scratch .. '/home',
      XDG_STATE_HOME = scratch .. '/state',
      CHECKOUT = root,
    }
    local command = { vim.v.progpath, '--clean', '-l', here .. '/run.lua', '--child', name }
    local child = vim.system(command, { cwd = workspace, env = env, timeout = 600000 }):wait()
    if child.code == 0 then
      passed = passed + 1
      io.write('ok      ', name, '\n')
    else
      failed = failed + 1
      io.write('FAILED  ', name, '\n', child.stderr, '\n')
    end
    io.flush()
    vim.fn.delete(scratch, 'rf')
  end
end
io.write(('%d passed, %d failed\n'):format(passed, failed))
vim.cmd.cquit({ count = (failed > 0 or passed == 0) and 1 or 0 })
