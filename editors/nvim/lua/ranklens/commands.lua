-- The subcommands of :Ranklens.
local folds = require('ranklens.folds')
local server = require('ranklens.server')

local M = {}

--- The files that the user named, which are not loaded, or else the current buffer.
---@param paths string[]
---@return string|string[]
local function log(paths)
  if #paths == 0 then
    return vim.api.nvim_buf_get_name(0) == ''
        and error('this buffer has no name: name a log, or use :Ranklens attach', 0)
      or vim.uri_from_bufnr(0)
  end
  local files = {}
  for _, path in ipairs(paths) do
    local matches = vim.uv.fs_stat(path) and {} or vim.fn.glob(path, true, true)
    vim.list_extend(files, #matches > 0 and matches or { path })
  end
  return vim.tbl_map(vim.fs.abspath, files)
end

---@return lsp.Position
local function cursor()
  local client = server.attached(0)
  return vim.lsp.util.make_position_params(0, client and client.offset_encoding or 'utf-8').position
end

--- Takes a leading rank set, like `0-7,12`, off the words.
---@param words string[]
---@return string?
local function take_set(words)
  return (words[1] or ''):match('^%d[%d,%-]*$') and table.remove(words, 1) or nil
end

---@param target string|string[]
---@param on_set fun(set: string)
local function pick_ranks(target, on_set)
  server.execute('ranks', { target }, function(result)
    if #result.ranks == 0 then
      return server.say('this log names no ranks')
    end
    vim.ui.select(result.ranks, {
      prompt = 'Ranks',
      format_item = function(item)
        return ('%s %s  %s'):format(item.failed and '✗' or ' ', item.label, item.detail)
      end,
    }, function(item)
      if item then
        on_set(item.set)
      end
    end)
  end)
end

---@param stack? { title: string, frames: { text: string, source: lsp.Location? }[] }
local function fill_quickfix(stack)
  if not stack then
    return server.say('no stack here')
  end
  local items, first_found = {}, nil
  for index, frame in ipairs(stack.frames) do
    local source = frame.source ~= vim.NIL and frame.source or nil
    first_found = first_found or source and index
    items[index] = {
      text = frame.text,
      filename = source and vim.uri_to_fname(source.uri),
      lnum = source and source.range.start.line + 1,
    }
  end
  vim.fn.setqflist({}, ' ', { title = stack.title, items = items, idx = first_found })
  vim.cmd('botright copen')
end

---@param name string
---@return fun(words: string[])
local function on_log(name)
  return function(paths)
    server.execute(name, { log(paths) })
  end
end

---@param name string
---@param on_result? fun(result: any)
---@return fun()
local function at_cursor(name, on_result)
  return function()
    server.execute(name, { log({}), cursor() }, on_result)
  end
end

---@param options? { merge: boolean }
---@return fun(words: string[])
local function by_rank(options)
  return function(words)
    local set = take_set(words)
    server.execute('byRank', { log(words), set or vim.NIL, options })
  end
end

---@type table<string, fun(words: string[])>
local subcommands = {
  summary = on_log('summary'),
  ['by-rank'] = by_rank(),
  merged = by_rank({ merge = true }),
  first = on_log('firstCause'),
  report = on_log('draftReport'),
  next = at_cursor('nextFailure'),
  previous = at_cursor('previousFailure'),
  log = at_cursor('showInLog'),
  stack = at_cursor('stack', fill_quickfix),
  search = at_cursor('searchIssues'),
  save = at_cursor('saveIssue'),
  cancel = server.cancel,
  ranks = function(paths)
    local target = log(paths)
    pick_ranks(target, function(set)
      server.execute('byRank', { target, set })
    end)
  end,
  only = function(words)
    local buffer = vim.api.nvim_get_current_buf()
    if not server.attached(buffer) then
      error('this buffer is not attached: use :Ranklens by-rank', 0)
    elseif server.is_view(vim.api.nvim_buf_get_name(buffer)) then
      error('ranks fold away only in a log: use :Ranklens ranks', 0)
    elseif words[1] then
      return folds.set(buffer, { ranks = words[1] })
    end
    pick_ranks(log({}), function(set)
      folds.set(buffer, { ranks = set })
    end)
  end,
  compare = function(paths)
    if #paths == 0 then
      error('name the log of a good run', 0)
    end
    local buffer, failed, good = vim.api.nvim_get_current_buf(), log({}), log(paths)
    ---@cast good string[]
    if server.attached(buffer) and not server.is_view(vim.api.nvim_buf_get_name(buffer)) then
      folds.set(buffer, { good = good })
      vim.cmd('rightbelow split')
    end
    server.execute('compare', { failed, good })
  end,
  jobs = function(paths)
    server.execute('jobs', { log(#paths > 0 and paths or { '.' }) })
  end,
  all = function()
    folds.set(vim.api.nvim_get_current_buf())
  end,
  sync = function(trackers)
    server.execute('syncIssues', trackers)
  end,
  attach = function()
    vim.bo.filetype = 'ranklens'
  end,
}

---@param words string[]
function M.run(words)
  local name = table.remove(words, 1) or 'summary'
  local ok, problem = pcall(subcommands[name] or function()
    error(('no such command: %s. See :help :Ranklens'):format(name), 0)
  end, words)
  if not ok then
    server.say(tostring(problem), vim.log.levels.ERROR)
  end
end

---@param word string
---@param line string
---@return string[]
function M.complete(word, line)
  if line:match('Ranklens%s+%S+%s') then
    return vim.tbl_map(vim.fn.fnameescape, vim.fn.getcompletion(word, 'file'))
  end
  local names = vim.tbl_filter(function(name)
    return vim.startswith(name, word)
  end, vim.tbl_keys(subcommands))
  table.sort(names)
  return names
end

-- Neovim shows a server's progress only to those who have put it in their status line.
vim.api.nvim_create_autocmd('LspProgress', {
  group = vim.api.nvim_create_augroup('ranklens.progress', {}),
  callback = function(event)
    local client, progress = vim.lsp.get_client_by_id(event.data.client_id), event.data.params.value
    if client and client.name == 'ranklens' and vim.fn.mode() == 'n' then
      local amount = progress.percentage and progress.percentage .. '%' or progress.message or ''
      local text = progress.kind == 'end' and '' or ('%s %s (:Ranklens cancel)'):format(progress.title, amount)
      vim.api.nvim_echo({ { vim.fn.strcharpart(text, 0, vim.v.echospace) } }, false, {})
    end
  end,
})

return M
