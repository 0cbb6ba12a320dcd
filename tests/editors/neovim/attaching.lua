local t = require('support')

local tests = {}

local function attached()
  return #vim.lsp.get_clients({ bufnr = 0, name = 'ranklens', _uninitialized = true }) > 0
end

local function health()
  vim.cmd('checkhealth ranklens')
  return t.text()
end

tests['it attaches to job logs, and to nothing else'] = function()
  local names = vim.json.decode(table.concat(vim.fn.readfile(vim.env.CHECKOUT .. '/tests/editors/file-names.json')))
  for _, name in ipairs(names.logs) do
    t.write(name, { 'hello' })
    t.open(name)
  end
  assert(vim.uv.fs_copyfile('/bin/sh', 'a.out'))
  for _, name in ipairs(vim.list_extend(names.others, { 'a.out', 'paper.log', 'upstream.log' })) do
    vim.cmd.edit(name)
    t.equal({ name, attached() }, { name, false })
  end
end

tests["another plugin's file type is kept"] = function()
  vim.filetype.add({ extension = { log = 'log', err = 'errors' } })
  t.open('heat.log')
  t.equal(vim.bo.filetype, 'log')
  vim.cmd.edit('job.err')
  t.equal({ vim.bo.filetype, attached() }, { 'errors', false })
end

tests['it says nothing on an ordinary log'] = function()
  t.open('build.log')
  t.equal({ vim.b.ranklens_status, vim.wo.winbar, vim.fn.maparg(']f'), t.said() }, { '', '', '', '' })
  t.equal(vim.diagnostic.get(0), {})
end

tests['a pasted trace is read on command'] = function()
  vim.api.nvim_buf_set_lines(0, 0, -1, false, vim.fn.readfile('slurm-77.out'))
  vim.cmd('Ranklens attach')
  t.eventually(function()
    t.matches(t.winbar(), 'SIGSEGV')
  end)
  local buffer = vim.fn.bufnr()
  t.press(']f')
  t.eventually(function()
    t.equal({ vim.fn.bufnr(), vim.fn.line('.') }, { buffer, 10 })
  end)
  t.go_to('cells > 0')
  t.press('gd')
  t.arrives('solver.c', 10)
end

tests['each project has its own server, which serves its views'] = function()
  t.open('heat.log')
  t.write('../other/.ranklens.toml', {})
  t.write('../other/src/solver.c', vim.fn.readfile('src/solver.c'))
  t.write('../other/job.log', vim.fn.readfile('slurm-77.out'))
  t.open('../other/job.log')
  vim.cmd('Ranklens by-rank')
  t.arrives('job.log.by-rank.ranklens')
  t.go_to('cells > 0')
  t.press('gd')
  t.arrives('solver.c', 10)
  t.matches(vim.fn.expand('%:p'), '/other/src/')
end

tests['settings apply without a restart'] = function()
  t.open('slurm-77.out')
  local function diagnostics_are(count)
    t.eventually(function()
      t.equal(#vim.diagnostic.get(0), count)
    end)
  end
  diagnostics_are(2)
  require('ranklens').setup({ settings = { diagnostics = false } })
  diagnostics_are(0)
  require('ranklens').setup({ settings = {} })
  diagnostics_are(2)
  t.write('.ranklens.toml', { 'diagnostics = false', 'sorce-roots = []' })
  diagnostics_are(0)
  t.says('%.ranklens%.toml:2.*sorce%-roots')
end

tests['checkhealth says what was found'] = function()
  t.write('.ranklens.toml', { 'sorce-roots = []' })
  local report = health()
  t.matches(report, 'OK Executable: [^\n]*/ranklens')
  t.matches(report, 'ERROR [^\n]*sorce%-roots')
end

tests['a missing executable is reported'] = function()
  require('ranklens').setup({ executable = 'no-such-ranklens' })
  vim.cmd.edit('heat.log')
  t.says('cannot run `no%-such%-ranklens`')
  t.matches(health(), 'ERROR Cannot run')
end

tests['the help file covers every command, and its tags are current'] = function()
  local doc = vim.env.CHECKOUT .. '/editors/nvim/doc/'
  t.write('doc/ranklens.txt', vim.fn.readfile(doc .. 'ranklens.txt'))
  vim.cmd.helptags('doc')
  t.equal(vim.fn.readfile(doc .. 'tags'), vim.fn.readfile('doc/tags'))
  vim.cmd.help('ranklens')
  local commands = vim.fn.getcompletion('Ranklens ', 'cmdline')
  assert(vim.list_contains(commands, 'summary'))
  for _, command in ipairs(commands) do
    t.matches(t.text(), '\n:Ranklens ' .. vim.pesc(command) .. '%f[%s]')
  end
end

return tests
