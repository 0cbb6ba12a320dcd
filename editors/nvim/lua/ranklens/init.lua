local M = {}

---@class ranklens.Options
---@field executable? string The ranklens executable.
---@field settings? table<string, any> The server's settings, with the keys of `.ranklens.toml`.
---@field max_bytes? integer A bigger buffer is not sent to the server, which reads its file instead.
---@field winbar? boolean Show the first cause above the log.
---@field keys? boolean Map keys in logs and views.

---@type ranklens.Options
M.options = { executable = 'ranklens', settings = {}, max_bytes = 20e6, winbar = true, keys = true }

local highlights = {
  firstCause = 'DiagnosticError',
  failure = 'DiagnosticError',
  consequence = 'Comment',
  applicationFrame = 'Function',
  runtimeFrame = 'Comment',
}

---@param buffer integer
---@return string?
local function unless_latex_or_binary(_, buffer)
  local first = buffer and buffer > 0 and vim.api.nvim_buf_get_lines(buffer, 0, 1, false)[1] or ''
  -- A log can have NULs where a write is missing, but no other control characters like a program's.
  return not (first:match('^This is %S*TeX') or first:match('[\1-\6]')) and 'ranklens' or nil
end

local function detect_logs()
  local patterns = {}
  for _, pattern in ipairs({
    '.*%.log',
    '.*%.log%.%d',
    '.*%.err',
    '.*%.[oe]%d%d%d+',
    '.*%.out',
    'log%.lammps',
    'log%..*Foam',
    'OUTCAR',
    'CRASH',
    'rsl%.error%.%d+',
    'rsl%.out%.%d+',
    '.*/rank%.%d+/stderr',
    '.*/rank%.%d+/stdout',
  }) do
    -- Below zero, any other rule for the file wins.
    patterns[pattern] = { unless_latex_or_binary, { priority = -10 } }
  end
  vim.filetype.add({ extension = { ranklens = 'ranklens' }, pattern = patterns })
end

--- Runs by itself when the plugin loads. Call it again to change options, also while the server runs.
---@param options? ranklens.Options
function M.setup(options)
  M.options = vim.tbl_extend('force', M.options, options or {})
  if package.loaded['ranklens.server'] then
    require('ranklens.server').send_settings()
  end

  detect_logs()
  for token, group in pairs(highlights) do
    vim.api.nvim_set_hl(0, '@lsp.type.' .. token, { link = group, default = true })
  end
  vim.api.nvim_create_autocmd('FileType', {
    group = vim.api.nvim_create_augroup('ranklens', {}),
    pattern = { 'ranklens', 'log' },
    callback = function(event)
      require('ranklens.buffer').open(event.buf)
    end,
  })
  vim.api.nvim_create_user_command('Ranklens', function(command)
    require('ranklens.commands').run(command.fargs)
  end, {
    nargs = '*',
    desc = 'Read the log of a parallel job',
    complete = function(word, line)
      return require('ranklens.commands').complete(word, line)
    end,
  })
end

return M
