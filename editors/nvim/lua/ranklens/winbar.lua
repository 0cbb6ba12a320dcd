-- Shows the server's code lenses in the window bar, where they stay in sight and take clicks.
local plugin = require('ranklens')
local reload = require('ranklens.reload')
local server = require('ranklens.server')

local M = {}

---@param buffer integer
function M.refresh(buffer)
  local client = server.attached(buffer)
  if not client or not plugin.options.winbar then
    return
  end
  client:request('textDocument/codeLens', { textDocument = { uri = vim.uri_from_bufnr(buffer) } }, function(err, lenses)
    if err or not vim.api.nvim_buf_is_loaded(buffer) then
      return
    end
    local commands, items = {}, {}
    for index, lens in ipairs(lenses or {}) do
      commands[index] = lens.command
      -- In a status line, a log's `%` would start an expression.
      items[index] = ("%%%d@v:lua.require'ranklens.winbar'.click@%s%%X"):format(
        index,
        (lens.command.title:gsub('%%', '%%%%'))
      )
    end
    if #items > 0 and vim.b[buffer].ranklens_behind and not reload.is_allowed(buffer) then
      table.insert(items, 1, 'Behind the file (:edit! reloads)')
    end
    vim.b[buffer].ranklens_lenses = commands
    for _, window in ipairs(vim.fn.win_findbuf(buffer)) do
      vim.wo[window][0].winbar = #items > 0 and table.concat(items, ' · ') .. '%<' or ''
    end
  end, buffer)
end

---@param index integer
function M.click(index)
  local window = vim.fn.getmousepos().winid
  if window ~= 0 then
    vim.api.nvim_set_current_win(window)
  end
  local client, command = server.attached(0), (vim.b.ranklens_lenses or {})[index]
  if client and command and command.command ~= '' then
    server.execute((command.command:gsub('^ranklens%.', '')), command.arguments)
  end
end

return M
