-- Where commands lead, and what they say when they lead nowhere.
local t = require('support')

local tests = {}

local CRASH = "[1,1]<stderr>:wave: /build/wave/src/mesh.c:2: refine: Assertion `cells > 0' failed."

local function steps(count)
  local lines = {}
  for line = 1, count do
    lines[line] = ('[1,%d]<stdout>:step %d'):format(line % 2, line)
  end
  return lines
end

local function line_holds(pattern)
  t.eventually(function()
    t.matches(vim.fn.getline('.'), pattern)
  end)
end

local function add_folder(title, folder)
  function vim.ui.select(actions, _, choose)
    t.equal(actions[1].action.title, title)
    choose(actions[1])
  end
  function vim.ui.input(_, answer)
    answer(folder)
  end
  vim.lsp.buf.code_action()
  t.says('added')
end

tests["the next failure in the by-rank view is its message, far below the rank's heading"] = function()
  t.write('long.log', vim.list_extend(steps(400), { CRASH }))
  t.open('long.log')
  vim.cmd('Ranklens by-rank')
  t.arrives('long.log.by-rank.ranklens')
  vim.cmd('Ranklens next')
  line_holds('cells > 0')
end

tests['the first cause is where the diagnostic is'] = function()
  t.open('heat.log')
  vim.cmd('Ranklens first')
  line_holds('^%[1,0%]<stderr>:Argument out of range')
  t.matches(vim.diagnostic.get(0, { lnum = vim.fn.line('.') - 1 })[1].message, '^First cause')
end

tests['a failure in the first line and column has a hover'] = function()
  for name, lines in pairs({
    ['first.log'] = { CRASH },
    ['marked.log'] = { '\u{feff}' .. CRASH },
    ['coloured.log'] = { '\27[1;31m' .. CRASH },
    ['banner.log'] = { ('-'):rep(74), 'MPI_ABORT was invoked on rank 1 in communicator MPI_COMM_WORLD' },
  }) do
    t.write(name, lines)
    t.open(name)
    t.matches(t.hover(), 'rank 1')
  end
end

tests["a hover says the demo's message once, with the values of the rank under the cursor"] = function()
  t.open('heat.log')
  t.go_to('#3 couple')
  t.equal(vim.iter(t.hover():gmatch('New nonzero at (%S+)')):totable(), { '(63,0)' })
end

tests['the returns of a progress bar end no line, as a log is edited and grows'] = function()
  local function failing(word, failure)
    local step = '[1,1]<stdout>:' .. word
    return { '[1,0]<stderr>:epoch 1:  10%\repoch 1:  50%\repoch 1: 100%', step .. ' 1', step .. ' 2', failure }
  end
  local function failure_is_on(line, words, source_line)
    t.eventually(function()
      t.matches(assert(vim.diagnostic.get(0, { lnum = line - 1 })[1], 'no diagnostic').message, words)
      vim.fn.cursor(line - 1, 1)
      assert(vim.fn.foldlevel('.') > 0, 'no fold')
      t.press('zRzc')
      t.equal({ vim.fn.foldclosed('.'), vim.fn.foldclosedend('.') }, { line - 2, line - 1 })
    end)
    vim.fn.cursor(line, 1)
    t.matches(t.hover(), words)
    t.press('gd')
    t.arrives('solver.c', source_line)
    vim.cmd('buffer bars.log')
  end
  local function first_cause_is_on(line)
    vim.fn.cursor(1, 1)
    vim.cmd('Ranklens first')
    t.arrives('bars.log', line)
  end

  t.write('bars.log', failing('step', "[1,2]<stderr>:wave: src/solver.c:10: grid_fill: Assertion `cells > 0' failed."))
  vim.cmd('Ranklens first bars.log')
  t.arrives('bars.log', 4)
  failure_is_on(4, 'cells > 0', 10)

  vim.fn.append(0, '[1,0]<stdout>:my\rnote')
  failure_is_on(5, 'cells > 0', 10)
  first_cause_is_on(5)
  vim.cmd('edit!')

  t.write('bars.log', failing('late', "[1,3]<stderr>:wave: src/solver.c:13: advance: Assertion `dt' failed."), 'a')
  failure_is_on(8, 'dt', 13)
  first_cause_is_on(4)
end

tests['without a first cause, it says so'] = function()
  t.write('quiet.log', steps(4))
  t.open('quiet.log')
  vim.cmd('Ranklens first')
  t.says('no first cause.*No failure message')
end

tests['appended lines of other ranks fold away too, and a view refuses at once'] = function()
  t.write('live.log', steps(4))
  t.open('live.log')
  vim.cmd('Ranklens only 1')
  t.write('live.log', { '[1,0]<stdout>:late of 0', '[1,1]<stdout>:late of 1' }, 'a')
  t.eventually(function()
    t.matches(t.visible(), 'step 3\n[^\n]*others[^\n]*\n[^\n]*late of 1$')
  end)
  vim.cmd('Ranklens by-rank')
  t.arrives('live.log.by-rank.ranklens')
  vim.cmd('Ranklens only')
  t.matches(t.said(), 'only in a log')
end

tests['a hover names the setting for missing source, and an action sets it'] = function()
  t.write('../elsewhere/src/mesh.c', { 'void refine(int cells) {', '  assert(cells > 0);', '}' })
  t.write('mesh.log', { CRASH })
  t.open('mesh.log')
  local hover = t.hover()
  t.matches(hover, 'setting `source%-roots`')
  assert(not hover:find('--source-root', 1, true), hover)
  add_folder('Add a source folder', '../elsewhere')
  t.press('gd')
  t.arrives('mesh.c', 2)
end

tests['the summary names the setting for a missing binary, and an action sets it'] = function()
  t.write('../elsewhere/wave', { 'not a program' })
  t.open('slurm-77.out')
  vim.cmd('Ranklens summary')
  t.arrives('slurm-77.out.summary.ranklens')
  t.go_to('Note: wave was not found')
  line_holds('setting `binary%-dirs`')
  add_folder('Add a folder of binaries', '../elsewhere')
  t.eventually(function()
    t.matches(t.text(), 'Note:%s+%S*elsewhere/wave ')
  end)
end

tests['a new server takes over the open views'] = function()
  t.open('heat.log')
  vim.cmd('Ranklens by-rank')
  t.arrives('heat.log.by-rank.ranklens')
  t.go_to('assembling rows 192')
  local old, client = vim.fn.bufnr(), vim.lsp.get_clients()[1]
  client:stop()
  t.eventually(function()
    t.equal(vim.lsp.get_clients(), {})
  end)
  vim.cmd('split slurm-77.out | wincmd p')
  t.eventually(function()
    assert(not vim.api.nvim_buf_is_valid(old), 'the old view is still there')
  end)
  t.arrives('heat.log.by-rank.ranklens')
  vim.cmd('Ranklens log')
  t.arrives('heat.log', 8)
end

return tests
