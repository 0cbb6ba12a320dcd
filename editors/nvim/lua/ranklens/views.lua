-- A view goes with its server, so this keeps the command that makes each one again.
local M = {}

local MAKERS = { 'ranklens.summary', 'ranklens.byRank', 'ranklens.compare', 'ranklens.jobs' }

--- By the folder of a view, which lies outside the workspace: the server that wrote it.
---@type table<string, { id: integer, root: string }>
local writers = {}
---@type table<string, lsp.ExecuteCommandParams>
local commands = {}
--- The names of the views that are being made again, and so must not take the current window.
---@type table<string, boolean>
local remaking = {}

--- Notes that a server shows a view, and says whether to open it.
---@param path string
---@param client vim.lsp.Client
---@return boolean
function M.announce(path, client)
  writers[vim.fs.dirname(path)] = { id = client.id, root = client.root_dir }
  return not remaking[vim.fs.basename(path)]
end

---@param path string
---@return string?
function M.workspace_of(path)
  return (writers[vim.fs.dirname(path)] or {}).root
end

---@param command lsp.ExecuteCommandParams
---@param result any
function M.remember(command, result)
  if not vim.list_contains(MAKERS, command.command) then
    return
  end
  command = vim.deepcopy(command)
  -- A view stands for its log only on its own server.
  local log = command.arguments[1]
  local made = type(log) == 'string' and commands[vim.uri_to_fname(log)]
  command.arguments[1] = made and made.arguments[1] or log
  commands[vim.uri_to_fname(result.uri)] = command
end

---@param old integer
---@param uri string
local function replace(old, uri)
  for _, window in ipairs(vim.fn.win_findbuf(old)) do
    vim.api.nvim_win_call(window, function()
      local view = vim.fn.winsaveview()
      vim.cmd.buffer(vim.uri_to_bufnr(uri))
      vim.fn.winrestview(view)
    end)
  end
  vim.bo[vim.uri_to_bufnr(uri)].buflisted = true
  vim.api.nvim_buf_delete(old, { force = true })
end

--- Puts a new server's views in place of those that the one before it wrote.
---@param client vim.lsp.Client
function M.remake(client)
  for _, buffer in ipairs(vim.api.nvim_list_bufs()) do
    local path = vim.api.nvim_buf_get_name(buffer)
    local command, writer = commands[path], writers[vim.fs.dirname(path)]
    if command and writer and writer.root == client.root_dir and writer.id ~= client.id then
      remaking[vim.fs.basename(path)] = true
      client:request('workspace/executeCommand', command, function(err, result)
        remaking[vim.fs.basename(path)] = nil
        if not err and vim.api.nvim_buf_is_valid(buffer) then
          M.remember(command, result)
          replace(buffer, result.uri)
        end
      end)
    end
  end
end

return M
