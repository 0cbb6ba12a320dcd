-- A real job that prints its own complaint and exits.
local t = require('support')

local COMPLAINT = 'the time step 0.5 exceeds the stable limit'

local tests = {}

for log, who in pairs({ ['plain.log'] = '', ['tagged.log'] = ' · rank 1' }) do
  tests["a program's own complaint is the reason in " .. log] = function()
    local job = vim.system({ vim.env.CHECKOUT .. '/tests/editors/run-failing-job', '.' }):wait()
    assert(job.code == 0, job.stderr)
    t.open(log)
    t.go_to(COMPLAINT)
    local line = vim.fn.line('.')
    t.matches(t.hover(), vim.pesc(COMPLAINT))
    t.eventually(function()
      t.matches(t.winbar(), vim.pesc(COMPLAINT .. who))
    end)

    t.go_to('step 1')
    require('ranklens.winbar').click(1)
    t.arrives(log, line)

    vim.cmd('Ranklens summary')
    t.arrives(log .. '.summary.ranklens')
    t.matches(vim.fn.getline(1), vim.pesc(COMPLAINT .. who))
  end
end

tests['gd goes from any line to the statement that printed it'] = function()
  local source = vim.fn.readfile(vim.env.CHECKOUT .. '/tests/programs/complain.c')
  t.write('src/complain.c', source)
  local job = vim.system({ vim.env.CHECKOUT .. '/tests/editors/run-failing-job', '.' }):wait()
  assert(job.code == 0, job.stderr)
  for printed, statement in pairs({ [COMPLAINT] = 'stable limit', ['step 2 residual'] = 'residual' }) do
    t.open('tagged.log')
    t.go_to(printed)
    t.press('gd')
    t.arrives('complain.c', vim.fn.match(source, statement) + 1)
  end
end

return tests
