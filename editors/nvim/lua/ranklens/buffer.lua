-- Attaches logs and views to the server, and keeps them up to date.
local folds = require('ranklens.folds')
local plugin = require('ranklens')
local reload = require('ranklens.reload')
local server = require('ranklens.server')
local winbar = require('ranklens.winbar')

local M = {}

local POLL_MS = 1000
local RELOADED_BYTES_PER_POLL = 2e6
local group = vim.api.nvim_create_augroup('ranklens.buffer', {})

---@param buffer integer
---@return integer
local function size(buffer)
  return vim.api.nvim_buf_get_offset(buffer, vim.api.nvim_buf_line_count(buffer))
end

--- Neovim notices that a file grew only when asked, and then reads all of it: so ask less often for a big one.
---@param buffer integer
local function follow(buffer)
  vim.b[buffer].ranklens_following = true
  vim.defer_fn(function()
    if not vim.api.nvim_buf_is_loaded(buffer) then
      if vim.api.nvim_buf_is_valid(buffer) then
        vim.b[buffer].ranklens_following = nil
      end
      return
    end
    if server.attached(buffer) then
      reload.if_changed(buffer)
    end
    follow(buffer)
  end, POLL_MS * math.ceil((size(buffer) + 1) / RELOADED_BYTES_PER_POLL))
end

---@param buffer integer
local function map_keys(buffer)
  local keys = { [']f'] = 'Ranklens next', ['[f'] = 'Ranklens previous', gd = 'lua vim.lsp.buf.definition()' }
  if server.is_view(vim.api.nvim_buf_get_name(buffer)) then
    keys['<CR>'] = 'Ranklens log'
  end
  for key, command in pairs(keys) do
    vim.keymap.set('n', key, '<Cmd>' .. command .. '<CR>', { buffer = buffer })
  end
end

--- Takes over folds, keys and the window bar. A log of which the server says nothing never gets here.
---@param buffer integer
local function present(buffer)
  folds.refresh(buffer)
  winbar.refresh(buffer)
  if vim.b[buffer].ranklens_presented then
    return
  end
  vim.b[buffer].ranklens_presented = true
  vim.lsp.inlay_hint.enable(true, { bufnr = buffer })
  if plugin.options.keys then
    map_keys(buffer)
  end
  for event, action in pairs({
    CursorHold = vim.lsp.buf.document_highlight,
    CursorMoved = vim.lsp.buf.clear_references,
    BufWinEnter = function()
      present(buffer)
    end,
  }) do
    vim.api.nvim_clear_autocmds({ group = group, buffer = buffer, event = event })
    vim.api.nvim_create_autocmd(event, {
      group = group,
      buffer = buffer,
      callback = function()
        if server.attached(buffer) then
          action()
        end
      end,
    })
  end
end

--- Runs when a log is read, and each time that it is read again.
---@param buffer integer
function M.open(buffer)
  local name = vim.api.nvim_buf_get_name(buffer)
  if size(buffer) > plugin.options.max_bytes and not server.is_view(name) then
    local client = server.attached(buffer)
    if client then
      vim.lsp.buf_detach_client(buffer, client.id)
      vim.b[buffer].ranklens_status = nil
      for _, window in ipairs(plugin.options.winbar and vim.fn.win_findbuf(buffer) or {}) do
        vim.wo[window][0].winbar = ''
      end
    end
    return server.say('this log is big, so it is read from disk: use :Ranklens summary or :Ranklens by-rank')
  end
  if name == '' then
    -- The protocol knows a document only by its name.
    vim.api.nvim_buf_set_name(buffer, 'untitled://log/' .. buffer)
  end
  if server.is_view(name) then
    vim.bo[buffer].autoread = true
    vim.bo[buffer].swapfile = false
    vim.bo[buffer].modifiable = false
  elseif not vim.b[buffer].ranklens_following then
    follow(buffer)
  end

  local client = server.attached(buffer) or server.for_path(name)
  if client and vim.lsp.buf_attach_client(buffer, client.id) and server.is_view(name) then
    vim.schedule(function()
      if vim.api.nvim_buf_is_loaded(buffer) then
        present(buffer)
      end
    end)
  end
end

---@param pattern string
---@param action fun(buffer: integer, news: table)
local function on_news(pattern, action)
  vim.api.nvim_create_autocmd('User', {
    group = group,
    pattern = pattern,
    nested = true,
    callback = function(event)
      local buffer = vim.uri_to_bufnr(event.data.uri)
      if vim.api.nvim_buf_is_loaded(buffer) then
        action(buffer, event.data)
      end
    end,
  })
end

on_news('RanklensViewChanged', reload.if_changed)
on_news('RanklensStatus', function(buffer, status)
  local variables = vim.b[buffer]
  local is_same_text = variables.ranklens_tick == variables.changedtick
  variables.ranklens_status, variables.ranklens_behind = status.text, status.behind
  variables.ranklens_tick = variables.changedtick
  if status.behind and is_same_text and variables.ranklens_presented then
    -- Only the file has changed, and folds are slow to make.
    winbar.refresh(buffer)
  elseif status.text ~= '' or variables.ranklens_presented then
    present(buffer)
  end
end)

return M
