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
  t.write('first.log', { CRASH })
  t.open('first.log')
  t.matches(t.hover(), 'rank 1')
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
  function vim.ui.select(actions, _, choose)
    t.equal(actions[1].action.title, 'Add a source folder')
    choose(actions[1])
  end
  function vim.ui.input(_, answer)
    answer('../elsewhere')
  end
  vim.lsp.buf.code_action()
  t.says('added')
  t.press('gd')
  t.arrives('mesh.c', 2)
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
