-- stuck.log holds the output of tests/programs/deadlock.c, and then that of `ranklens stacks`.
local t = require('support')

local tests = {}

tests['the summary of a stuck job leads to the line of the odd rank'] = function()
  t.write('stuck.log', vim.fn.readfile(vim.env.CHECKOUT .. '/tests/editors/stuck.log'))
  t.write('deadlock.c', vim.fn.readfile(vim.env.CHECKOUT .. '/tests/programs/deadlock.c'))
  t.open('stuck.log')
  t.eventually(function()
    t.matches(t.winbar(), '^Stuck: rank 2')
  end)
  require('ranklens.winbar').click(1)
  t.arrives('stuck.log.summary.ranklens')
  t.matches(vim.fn.getline(1), '^Stuck: rank 2 is in MPI_Barrier at deadlock.c:7, while ranks 0%-1,3')
  t.go_to('write_checkpoint')
  t.press('gd')
  t.arrives('deadlock.c', 7)
end

return tests
