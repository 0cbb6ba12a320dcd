local t = require('support')

local tests = {}

local CRASH = "[1,2]<stderr>:wave: /build/wave/src/solver.c:10: grid_fill: Assertion `cells > 0' failed."

--- Ranks take turns to print three lines each.
local function quiet_lines(count)
  local lines = {}
  for line = 0, count - 1 do
    lines[line + 1] = ('[1,%d]<stdout>:step %d, residual 1.25e-06, all is well'):format(line / 3 % 4, line)
  end
  return lines
end

local function write_big_log()
  t.write('big.log', vim.list_extend(quiet_lines(420000), { CRASH }))
  assert(vim.fn.getfsize('big.log') > 20e6)
end

tests['a big log is read by its path, without loading it'] = function()
  write_big_log()
  vim.cmd('Ranklens summary big.log')
  t.arrives('big.log.summary.ranklens')
  t.equal(vim.fn.bufloaded('big.log'), 0)
  t.go_to('cells > 0')
  t.press('<CR>')
  t.arrives('big.log', 420001)
end

tests['a big buffer is not sent to the server'] = function()
  write_big_log()
  vim.cmd.edit('big.log')
  t.says(':Ranklens summary')
  t.equal(vim.lsp.get_clients({ bufnr = 0, _uninitialized = true }), {})
  vim.cmd('Ranklens first')
  t.arrives('big.log', 420001)
end

tests['reading a big log can be cancelled'] = function()
  write_big_log()
  t.open('heat.log')
  vim.cmd('Ranklens by-rank big.log')
  vim.cmd('Ranklens cancel')
  t.says('cancelled')
  -- A reading that went on has opened its view by the time it is answered.
  t.eventually(function()
    for _, request in pairs(vim.lsp.get_clients()[1].requests) do
      assert(request.method ~= 'workspace/executeCommand', 'the command is not answered')
    end
  end)
  vim.cmd('Ranklens summary')
  t.arrives('heat.log.summary.ranklens')
  t.equal(vim.fn.bufnr('big.log.by-rank'), -1)
end

tests['tens of thousands of folds are made by hand'] = function()
  t.write('long.log', quiet_lines(90000))
  t.open('long.log')
  vim.fn.cursor(90000, 1)
  t.has_fold()
  t.press('zc')
  t.equal({ vim.wo.foldmethod, vim.fn.foldclosed('.') }, { 'manual', 89998 })
end

tests['a crash that arrives shows up in the log, and closed folds stay closed'] = function()
  t.write('live.log', quiet_lines(12))
  t.open('live.log')
  t.matches(vim.b.ranklens_status, 'No failure message')
  t.has_fold()
  t.press('zc')
  t.write('live.log', vim.list_extend(quiet_lines(3), { CRASH }), 'a')
  t.eventually(function()
    t.matches(t.winbar(), 'cells > 0')
    t.equal(#vim.diagnostic.get(0), 1)
    assert(vim.fn.foldlevel(13) > 0, 'the new lines have no fold')
  end)
  t.equal({ vim.fn.foldclosedend(1), vim.fn.foldclosedend(4) }, { 3, -1 })
end

tests['a crash that arrives shows up in a view, and goes when the log is replaced'] = function()
  t.write('live.log', quiet_lines(12))
  t.open('live.log')
  vim.cmd('Ranklens summary')
  t.arrives('live.log.summary.ranklens')
  t.write('live.log', { CRASH }, 'a')
  t.eventually(function()
    t.matches(t.text(), 'cells > 0')
  end)
  vim.fn.rename('live.log', 'live.log.1')
  t.write('live.log', quiet_lines(3))
  t.eventually(function()
    t.matches(t.text(), 'No failure message')
  end)
end

--- Opens a log, and returns a way to append to it of which no watcher of its folder hears.
local function open_shared_log()
  t.write('../node/job.log', quiet_lines(12))
  assert(vim.uv.fs_link('../node/job.log', 'live.log'))
  t.open('live.log')
  return function(lines)
    t.write('../node/job.log', lines, 'a')
  end
end

tests['a log that another node writes is reloaded'] = function()
  local append = open_shared_log()
  append({ CRASH })
  t.eventually(function()
    t.matches(t.text(), 'cells > 0')
    t.matches(t.winbar(), '^First cause.*cells > 0')
    t.equal(vim.diagnostic.get(0)[1].lnum, 12)
  end)
end

tests['a log that another node writes keeps its edits, and is said to be behind'] = function()
  local append = open_shared_log()
  t.press('Amy note<Esc>')
  append({ CRASH })
  t.eventually(function()
    t.matches(t.winbar(), '^Behind the file.*cells > 0')
    t.matches(vim.diagnostic.get(0)[1].message, 'behind the file on disk.*cells > 0')
  end)
  vim.cmd('split | Ranklens summary')
  t.arrives('live.log.summary.ranklens')
  t.matches(t.text(), '^First cause.*cells > 0')
  vim.cmd.close()
  t.matches(t.text(), 'my note')
  vim.cmd('edit!')
  t.eventually(function()
    t.matches(t.winbar(), '^First cause.*cells > 0')
  end)
end

tests['a log that outgrows the limit keeps no verdict'] = function()
  t.write('live.log', quiet_lines(12))
  t.open('live.log')
  t.eventually(function()
    t.matches(t.winbar(), 'Summary')
  end)
  require('ranklens').options.max_bytes = vim.fn.getfsize('live.log')
  t.write('live.log', { CRASH }, 'a')
  t.says('this log is big')
  t.equal({ vim.b.ranklens_status == nil, vim.wo.winbar }, { true, '' })
end

return tests
