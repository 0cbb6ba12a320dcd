local t = require('support')

local tests = {}

local GOOD = { 'reading the mesh', 'dt = 0.005', 'step 1', 'step 2', 'step 3', 'Run completed successfully' }
local FAILED = { 'reading the mesh', 'dt = 0.05', 'step 1', 'step 2', "app: grid.c:3: fill: Assertion `n > 0' failed." }

local function signs()
  local marks =
    vim.api.nvim_buf_get_extmarks(0, vim.api.nvim_create_namespace('ranklens.marks'), 0, -1, { details = true })
  return vim.tbl_map(function(mark)
    return (mark[2] + 1) .. vim.trim(mark[4].sign_text) .. mark[4].virt_text[1][1]
  end, marks)
end

tests['a comparison marks the log, folds the rest away and lists the differences'] = function()
  t.write('good.log', GOOD)
  t.write('job.log', FAILED)
  t.open('job.log')
  vim.cmd('Ranklens compare good.log')
  t.arrives('job.log.differences.ranklens')
  t.matches(t.text(), 'missing  Run completed successfully')

  vim.cmd.wincmd('k')
  t.eventually(function()
    t.equal(signs(), { '2~was 0.005', '5+' })
  end)
  t.matches(t.visible(), '\ndt = 0.05\n▸ 2 lines as in the good run \napp: grid.c')
  vim.cmd('Ranklens all')
  t.eventually(function()
    t.equal(signs(), {})
    t.matches(t.visible(), 'step 2')
  end)
end

tests['a row of the table of jobs leads to its summary'] = function()
  t.write('logs/slurm-7_1.out', GOOD)
  t.write('logs/slurm-7_2.out', FAILED)
  vim.cmd('Ranklens jobs logs')
  t.arrives('logs.jobs.ranklens')
  t.matches(t.text(), '^2 jobs: 1 failed, 1 finished')
  t.go_to('failed    logs/slurm-7_2.out')
  t.eventually(function()
    assert(vim.b.ranklens_presented, 'no keys yet')
  end)
  t.press('<CR>')
  t.arrives('slurm-7_2.out.summary.ranklens')
  t.matches(t.text(), '^First cause')
end

return tests
