local t = require('support')

return {
  ['a search shows its query first, and the hover has what it finds'] = function()
    local printed = ''
    vim.system({ 'node', vim.env.CHECKOUT .. '/tests/editors/tracker.mjs' }, {
      stdin = true,
      stdout = function(_, text)
        printed = printed .. (text or '')
      end,
    })
    local remote = t.eventually(function()
      return assert(printed:match('^(.-)\n'), 'the tracker did not start')
    end)
    t.write('.git/config', { '[remote "origin"]', 'url = ' .. remote })

    local questions, button = {}, 'Cancel'
    function vim.ui.select(items, options, on_choice)
      table.insert(questions, options.prompt)
      on_choice(vim.iter(items):find(function(item)
        return item.title == button
      end))
    end
    t.open('slurm-77.out')
    t.go_to('grid_fill')
    vim.cmd('Ranklens search')
    t.eventually(function()
      t.matches(questions[1], '/lab/wave for "grid_fill" "Assertion" "cells"')
    end)
    assert(not t.hover():find('An empty grid'), 'it searched unasked')
    t.equal(printed, remote .. '\n')

    button = 'Search'
    vim.lsp.buf.code_action({
      apply = true,
      filter = function(action)
        return action.title == 'Search trackers for this failure'
      end,
    })
    t.says('likely: An empty grid aborts')
    t.equal(printed, remote .. '\n"grid_fill" "Assertion" "cells" repo:lab/wave is:issue\n')
    t.matches(t.hover(), 'An empty grid aborts.*use fewer ranks')
  end,
}
