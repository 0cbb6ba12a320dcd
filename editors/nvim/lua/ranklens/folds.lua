-- Manual folds, because `vim.lsp.foldexpr` freezes Neovim for seconds on a log of a few megabytes.
local server = require('ranklens.server')

local M = {}

---@class ranklens.Folds
---@field ranges lsp.FoldingRange[]
---@field away? boolean Whether they hide all but some lines, and so start closed.
---@field summaries? table<integer, table<integer, string>> By first and last line.

--- What to leave in sight: these ranks, or what differs from these good runs.
---@alias ranklens.Focus { ranks: string }|{ good: string[] }

local marks_namespace = vim.api.nvim_create_namespace('ranklens.marks')

---@type table<integer, ranklens.Folds>
local folds_of = {}

--- The first and last lines of those ranges that are closed in the current window.
---@param ranges lsp.FoldingRange[]
---@return table<integer, integer>
local function closed_among(ranges)
  local closed = {}
  for _, range in ipairs(ranges) do
    local first = range.startLine + 1
    if vim.fn.foldclosed(first) == first then
      closed[first] = vim.fn.foldclosedend(first)
    end
  end
  return closed
end

---@param new ranklens.Folds
---@param old? ranklens.Folds
local function fold_window(new, old)
  local options = vim.wo[0][0]
  options.foldmethod = 'manual'
  options.foldtext = "v:lua.require'ranklens.folds'.text()"
  options.foldminlines = new.away and 0 or 1
  local closed = old and not old.away and closed_among(old.ranges) or {}
  local view = vim.fn.winsaveview()

  local commands = { 'normal! zE' }
  for _, range in ipairs(new.ranges) do
    table.insert(commands, ('%d,%dfold'):format(range.startLine + 1, range.endLine + 1))
  end
  vim.cmd(table.concat(commands, '\n'))
  if not new.away and #new.ranges > 0 then
    vim.cmd('%foldopen!')
    for first, last in pairs(closed) do
      -- Each command closes one more level.
      local before
      while
        vim.fn.foldlevel(first) > 0
        and vim.fn.foldclosedend(first) < last
        and vim.fn.foldclosedend(first) ~= before
      do
        before = vim.fn.foldclosedend(first)
        vim.cmd(('%dfoldclose'):format(first))
      end
    end
  end
  vim.fn.winrestview(view)
end

---@param buffer integer
---@param new ranklens.Folds
local function apply(buffer, new)
  -- Inner folds come first, since a command's range grows to take in a closed fold.
  table.sort(new.ranges, function(a, b)
    return a.endLine < b.endLine or (a.endLine == b.endLine and a.startLine > b.startLine)
  end)
  new.summaries = vim.defaulttable()
  for _, range in ipairs(new.ranges) do
    new.summaries[range.startLine + 1][range.endLine + 1] = range.collapsedText
  end
  for _, window in ipairs(vim.fn.win_findbuf(buffer)) do
    vim.api.nvim_win_call(window, function()
      fold_window(new, folds_of[buffer])
    end)
  end
  if not folds_of[buffer] then
    vim.api.nvim_create_autocmd('BufWipeout', {
      buffer = buffer,
      callback = function()
        folds_of[buffer] = nil
      end,
    })
  end
  folds_of[buffer] = new
end

---@param buffer integer
---@param marks { line: integer, kind: 'new'|'changed', was: string }[]
local function mark(buffer, marks)
  vim.api.nvim_buf_clear_namespace(buffer, marks_namespace, 0, -1)
  for _, marked in ipairs(marks) do
    vim.api.nvim_buf_set_extmark(buffer, marks_namespace, marked.line, 0, {
      sign_text = marked.kind == 'new' and '+' or '~',
      line_hl_group = marked.kind == 'new' and 'DiffAdd' or 'DiffChange',
      virt_text = { { marked.was, 'Comment' } },
      strict = false,
    })
  end
end

--- Folds by rank, failure and stack, or folds away all but the focus.
---@param buffer integer
---@param focus? ranklens.Focus
function M.set(buffer, focus)
  local client = server.attached(buffer)
  if not client then
    return
  end
  local uri, tick = vim.uri_from_bufnr(buffer), vim.b[buffer].changedtick
  local method, params = 'textDocument/foldingRange', { textDocument = { uri = uri } }
  if focus then
    local command = focus.good and 'ranklens.marks' or 'ranklens.otherRanks'
    method, params = 'workspace/executeCommand', { command = command, arguments = { uri, focus.good or focus.ranks } }
  end
  vim.b[buffer].ranklens_focus = focus
  client:request(method, params, function(err, result)
    local current = vim.api.nvim_buf_is_loaded(buffer) and vim.b[buffer]
    if not current or current.changedtick ~= tick or not vim.deep_equal(current.ranklens_focus, focus) then
      return
    end
    if err and focus then
      current.ranklens_focus = nil
      server.say(err.message, vim.log.levels.ERROR)
    elseif not err then
      result = result or {}
      apply(buffer, { ranges = result.ranges or result, away = focus ~= nil })
      mark(buffer, result.marks or {})
      if focus and (result.omitted or 0) > 0 then
        local advice = focus.ranks and ': try :Ranklens by-rank ' .. focus.ranks or ''
        server.say(('%d runs are past the limit on folds%s'):format(result.omitted, advice))
      end
    end
  end, buffer)
end

---@param buffer integer
function M.refresh(buffer)
  M.set(buffer, vim.b[buffer].ranklens_focus)
end

--- For 'foldtext'.
---@return string
function M.text()
  local first, last = vim.v.foldstart, vim.v.foldend
  local folds = folds_of[vim.api.nvim_get_current_buf()]
  local summary = folds and rawget(folds.summaries[first], last)
  local fallback = folds and folds.away and ('other ranks, %d lines'):format(last - first + 1)
  return '▸ ' .. (summary or fallback or vim.fn.getline(first)) .. ' '
end

return M
