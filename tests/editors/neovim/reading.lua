local t = require('support')

local LOG = 'slurm-77.out'
local tests = {}

local function marks(namespace_pattern)
  local found = {}
  for name, id in pairs(vim.api.nvim_get_namespaces()) do
    if name:find(namespace_pattern) then
      vim.list_extend(found, vim.api.nvim_buf_get_extmarks(0, id, 0, -1, { details = true }))
    end
  end
  return found
end

--- Answers the next list by picking the entry that matches, and gives the list's text.
local function pick(command, pattern)
  local listed
  vim.ui.select = function(items, options, on_choice)
    listed = vim.tbl_map(options.format_item, items)
    on_choice(vim.iter(items):find(function(item)
      return options.format_item(item):find(pattern)
    end))
  end
  vim.cmd(command)
  return t.eventually(function()
    return table.concat(assert(listed, 'no list'), '\n')
  end)
end

tests['the main job'] = t.main_job

tests['the window bar names the first cause, and its parts take clicks'] = function()
  t.open(LOG)
  t.eventually(function()
    t.matches(t.winbar(), 'SIGSEGV in solver_step · ranks 1,3.*2 distinct failures.*Summary · By rank')
  end)
  t.matches(vim.b.ranklens_status, 'SIGSEGV in solver_step')
  local click = require('ranklens.winbar').click
  click(1)
  t.arrives(LOG, 10)
  click(tonumber(vim.wo.winbar:match('%%(%d+)@[^@]*@Summary')))
  t.arrives(LOG .. '.summary.ranklens')
  t.equal(vim.wo.winbar, '')
end

tests["a log's text stays text in the window bar"] = function()
  t.write('job.log', { "[1,2]<stderr>:app: a.c:1: f: Assertion `n%{1+1}%= > 0' failed." })
  t.open('job.log')
  t.eventually(function()
    t.matches(t.winbar(), vim.pesc('%{1+1}%='))
  end)
end

tests['there is one diagnostic for each distinct failure'] = function()
  t.open(LOG)
  local diagnostics = t.eventually(function()
    t.equal(#vim.diagnostic.get(0), 2)
    return vim.diagnostic.get(0)
  end)
  t.matches(diagnostics[1].message, 'SIGSEGV')
  t.matches(vim.inspect(diagnostics[1].user_data.lsp.relatedInformation), 'ank 3')
  t.equal(diagnostics[2].lnum + 1, 27)
end

tests['next and previous failure wrap around'] = function()
  t.open(LOG)
  t.press(']f')
  t.arrives(LOG, 10)
  t.press('[f')
  t.arrives(LOG, 27)
  vim.cmd('Ranklens first')
  t.arrives(LOG, 10)
end

tests['a closed fold shows a summary'] = function()
  t.open(LOG)
  t.go_to('step 2 done')
  t.has_fold()
  t.equal(t.visible(), t.text())
  t.press('zc')
  t.matches(t.visible(), 'rank 3 ready\n▸ [^\n]*rank 0[^\n]*3 lines[^\n]*\n%[1,1%]')
end

tests['a second window has folds too'] = function()
  t.open(LOG)
  vim.cmd('tabnew | buffer ' .. LOG)
  t.go_to('step 2 done')
  t.has_fold()
  vim.cmd.edit('src/solver.c')
  t.equal({ vim.wo.winbar, vim.wo.foldtext }, { '', 'foldtext()' })
end

tests['other ranks fold away, and come back'] = function()
  t.open(LOG)
  pick('Ranklens only', 'rank 3')
  t.eventually(function()
    assert(not t.visible():find('%[1,[012]%]'), t.visible())
  end)
  t.equal(select(2, t.visible():gsub('%[1,3%]', '')), 10)
  vim.cmd('Ranklens all')
  t.eventually(function()
    t.equal(t.visible(), t.text())
  end)
end

tests['the list of ranks marks the failed ones'] = function()
  t.open(LOG)
  local list = pick('Ranklens ranks', 'rank 2')
  t.matches(list, '✗ rank 1 +SIGSEGV')
  t.matches(list, '\n  rank 0')
  t.arrives(LOG .. '.ranks-2.ranklens')
  t.matches(t.text(), 'rank 2 ready')
  assert(not t.text():find('rank 1 ready'))
end

tests['ranks that said the same are merged'] = function()
  t.open(LOG)
  vim.cmd('Ranklens merged')
  t.eventually(function()
    t.matches(t.text(), '== ranks 1,3')
  end)
  t.equal(select(2, t.text():gsub('solver_step%+0x1c', '')), 1)
end

tests['the rank under the cursor is highlighted'] = function()
  t.open(LOG)
  t.go_to('rank 2 ready')
  vim.cmd.doautocmd('CursorHold')
  t.eventually(function()
    t.equal(
      vim.tbl_map(function(mark)
        return mark[2] + 1
      end, marks('lsp.references')),
      { 3, 27 }
    )
  end)
end

tests['references of a frame are the ranks that have it'] = function()
  t.open(LOG)
  t.go_to('solver_step+')
  t.press('grr')
  t.eventually(function()
    t.equal(
      vim.tbl_map(function(item)
        return item.lnum
      end, vim.fn.getqflist()),
      { 18, 19 }
    )
  end)
end

tests['the quickfix list walks a stack in the source'] = function()
  t.open('heat.log')
  vim.cmd('Ranklens first')
  t.go_to('#3 couple')
  vim.cmd('Ranklens stack')
  t.eventually(function()
    t.equal(vim.bo.buftype, 'quickfix')
  end)
  t.matches(t.text(), 'MatSetValues_MPIAIJ')
  t.press('<CR>')
  t.arrives('heat.c', 12)
  vim.cmd.cnext()
  t.arrives('heat.c', 27)
end

tests['the outline goes down to frames'] = function()
  t.open(LOG)
  t.press('gO')
  t.eventually(function()
    t.equal(vim.bo.buftype, 'quickfix')
    t.matches(t.text(), 'SIGSEGV.*solver_step.*advance')
  end)
end

tests['a frame without a position gets a hint, and leads to its function'] = function()
  t.open(LOG)
  t.eventually(function()
    t.matches(vim.inspect(vim.lsp.inlay_hint.get({ bufnr = 0 })), 'solver%.c:3')
  end)
  t.go_to('solver_step+')
  t.press('gd')
  t.arrives('solver.c', 3)
end

tests['any line leads to the statement that printed it'] = function()
  t.write('src/limits.c', { 'void check(double cfl) {', '  printf("CFL number %.3f exceeds limit\\n", cfl);', '}' })
  t.write('slurm-78.out', { '[1,0]<stdout>:step 1 done', '[1,1]<stdout>:CFL number 1.040 exceeds limit' })
  t.open('slurm-78.out')
  t.go_to('CFL')
  t.press('gd')
  t.arrives('limits.c', 2)

  t.open(LOG)
  t.go_to('Signal: Segmentation fault')
  t.press('gd')
  t.arrives('solver.c', 3)
end

tests['application frames are coloured apart from the runtime'] = function()
  t.open(LOG)
  local function token_at(text)
    t.go_to(text)
    return (vim.lsp.semantic_tokens.get_at_pos() or {})[1].type
  end
  t.eventually(function()
    t.equal({ token_at('solver_step+'), token_at('__libc_start_main') }, { 'applicationFrame', 'runtimeFrame' })
  end)
  t.equal(vim.api.nvim_get_hl(0, { name = '@lsp.type.firstCause' }).link, 'DiagnosticError')
  t.equal(vim.fn.synIDattr(vim.fn.synID(1, 1, 1), 'name'), 'ranklensRank')
end

tests['the summary has hovers, and leads to the source'] = function()
  t.open('heat.log')
  vim.cmd('Ranklens')
  t.arrives('heat.log.summary.ranklens')
  t.go_to('couple  ')
  t.matches(t.hover(), 'https://github%.com/')
  t.press('gd')
  t.arrives('heat.c', 12)
end

tests['a saved note shows up in the hover'] = function()
  t.open(LOG)
  t.go_to('cells > 0')
  vim.cmd('Ranklens save')
  t.eventually(function()
    t.matches(vim.fn.expand('%:p'), '/wave/%.ranklens/issues/.*%.md$')
  end)
  local note = vim.fn.expand('%:t')
  vim.cmd.buffer(LOG)
  t.go_to('cells > 0')
  t.eventually(function()
    t.matches(t.hover(), vim.pesc(note))
  end)
end

tests['a bug report is drafted'] = function()
  t.open(LOG)
  vim.cmd('Ranklens report')
  t.arrives(LOG .. '.report.md')
  t.matches(t.text(), 'solver_step')
end

tests['sync says why it cannot'] = function()
  vim.cmd('Ranklens sync')
  t.says('tracker')
end

tests['mistakes get a message'] = function()
  vim.cmd('Ranklens nonsense')
  t.says('no such command: nonsense')
  vim.cmd('Ranklens summary missing.log')
  t.says('missing%.log')
  t.open(LOG)
  vim.cmd('Ranklens only 3-x')
  t.says('3%-x')
end

return tests
