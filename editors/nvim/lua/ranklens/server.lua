-- Starts the language server and talks to it. docs/protocol.md describes the messages.
local plugin = require('ranklens')
local reload = require('ranklens.reload')
local views = require('ranklens.views')

local M = {}

local START_TIMEOUT_MS = 10000
local LARGEST_FILE = 500e6
local MOST_FOLDS = 50000
local ROOT_MARKERS = { '.ranklens.toml', '.git', '.ranklens' }
local FOLDER_SETTINGS =
  { ['source-roots'] = 'source-roots', ['binary-dirs'] = 'binary-dirs', ['debug-dirs'] = 'debug-dirs' }

---@param message string
---@param level? integer
function M.say(message, level)
  vim.notify('ranklens: ' .. message:gsub('^ranklens: ', ''), level)
end

---@param name string A path or a URI.
---@return boolean
function M.is_view(name)
  return vim.endswith(name, '.ranklens')
end

--- Tells the rest of the plugin about news from the server.
---@param pattern string
---@return lsp.Handler
local function announce(pattern)
  return function(_, data)
    vim.api.nvim_exec_autocmds('User', { pattern = pattern, data = data, modeline = false })
  end
end

---@type table<string, lsp.Handler>
local handlers = {
  ['ranklens/status'] = announce('RanklensStatus'),
  ['ranklens/viewChanged'] = announce('RanklensViewChanged'),
  ['window/showMessage'] = function(_, params)
    M.say(params.message, ({ vim.log.levels.ERROR, vim.log.levels.WARN })[params.type])
  end,
  ['window/showDocument'] = function(err, params, context)
    local client = vim.lsp.get_client_by_id(context.client_id)
    if client and M.is_view(params.uri) and not views.announce(vim.uri_to_fname(params.uri), client) then
      return { success = true }
    end
    -- The place may lie in lines that the buffer does not have yet.
    local buffer = vim.uri_to_bufnr(params.uri)
    if vim.api.nvim_buf_is_loaded(buffer) then
      reload.if_changed(buffer)
    end
    return vim.lsp.handlers['window/showDocument'](err, params, context)
  end,
}

---@return table
local function settings()
  return vim.tbl_extend('force', vim.empty_dict(), plugin.options.settings)
end

--- The option, or else where pipx and `pip install --user` put it, which is often not on PATH.
---@return string
function M.executable()
  local wanted = vim.fs.normalize(plugin.options.executable)
  local installed = vim.fs.normalize('~/.local/bin/ranklens')
  local is_elsewhere = wanted == 'ranklens' and vim.fn.executable(wanted) == 0 and vim.fn.executable(installed) == 1
  return is_elsewhere and installed or wanted
end

---@param command lsp.Command
local function add_folder(command)
  local key = tostring(command.arguments[1])
  vim.ui.input({ prompt = ('Folder to add to %s: '):format(key), completion = 'dir' }, function(folder)
    if folder and folder ~= '' then
      local folders = vim.list_extend({ vim.fs.abspath(folder) }, plugin.options.settings[key] or {})
      plugin.options.settings = vim.tbl_extend('force', plugin.options.settings, { [key] = folders })
      M.send_settings()
      M.say(('added until Neovim exits. To keep it, set %s in .ranklens.toml'):format(key))
    end
  end)
end

--- The server for a file, started if need be. Its workspace is the file's project, or else the current folder.
---@param path string
---@return vim.lsp.Client?
function M.for_path(path)
  local executable = M.executable()
  if vim.fn.executable(executable) == 0 then
    vim.notify_once(('ranklens: cannot run `%s`. See :checkhealth ranklens'):format(executable), vim.log.levels.WARN)
    return nil
  end
  local id = vim.lsp.start({
    name = 'ranklens',
    cmd = { executable, 'lsp' },
    root_dir = views.workspace_of(path) or vim.fs.root(path, ROOT_MARKERS) or vim.fn.getcwd(),
    init_options = {
      settings = settings(),
      notifications = true,
      largestFile = LARGEST_FILE,
      folderSettings = FOLDER_SETTINGS,
    },
    capabilities = { textDocument = { foldingRange = { rangeLimit = MOST_FOLDS } } },
    handlers = handlers,
    commands = { ['ranklens.addFolder'] = add_folder },
    on_init = vim.schedule_wrap(views.remake),
  }, { attach = false })
  return id and vim.lsp.get_client_by_id(id)
end

---@param buffer integer
---@return vim.lsp.Client?
function M.attached(buffer)
  return vim.lsp.get_clients({ name = 'ranklens', bufnr = buffer })[1]
end

function M.send_settings()
  for _, client in ipairs(vim.lsp.get_clients({ name = 'ranklens' })) do
    client:notify('workspace/didChangeConfiguration', { settings = { ranklens = settings() } })
  end
end

--- Runs `ranklens.NAME` on the current buffer's server, or else on the one for the log that it names.
---@param name string
---@param arguments any[]
---@param on_result? fun(result: any)
function M.execute(name, arguments, on_result)
  local log = type(arguments[1]) == 'table' and arguments[1][1] or nil
  local client = not log and M.attached(0) or M.for_path(log or vim.api.nvim_buf_get_name(0))
  local ready = client
    and vim.wait(START_TIMEOUT_MS, function()
      return client.initialized == true or client:is_stopped()
    end, 10)
  if not client or not ready or client:is_stopped() then
    return M.say('the server is not running. See :checkhealth ranklens', vim.log.levels.ERROR)
  end
  local command = { command = 'ranklens.' .. name, arguments = arguments }
  client:request('workspace/executeCommand', command, function(err, result)
    if err then
      return M.say(err.message, vim.log.levels.ERROR)
    end
    views.remember(command, result)
    if on_result then
      on_result(result)
    end
  end)
end

function M.cancel()
  for _, client in ipairs(vim.lsp.get_clients({ name = 'ranklens' })) do
    for id, request in pairs(client.requests) do
      if request.type == 'pending' and request.method == 'workspace/executeCommand' then
        client:cancel_request(id)
        M.say('cancelled')
      end
    end
  end
end

return M
