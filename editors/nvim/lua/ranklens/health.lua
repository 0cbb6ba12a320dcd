local M = {}

function M.check()
  vim.health.start('ranklens')
  local wanted = require('ranklens.server').executable()
  local executable = vim.fn.exepath(wanted)
  if executable == '' then
    return vim.health.error(
      ('Cannot run `%s`'):format(wanted),
      "Put ranklens on PATH, or call require('ranklens').setup({ executable = '/path/to/ranklens' })"
    )
  end
  vim.health.ok('Executable: ' .. executable)
  for _, client in ipairs(vim.lsp.get_clients({ name = 'ranklens' })) do
    vim.health.ok('A server is running in ' .. client.root_dir)
  end

  vim.health.start('ranklens doctor')
  local doctor = vim.system({ executable, 'doctor' }, { text = true }):wait(30000)
  local report = { ok = vim.health.ok, note = vim.health.info, error = vim.health.error }
  -- Each finding starts with its kind, and goes on in indented lines.
  for finding in vim.gsplit((doctor.stdout:gsub('\n(%S)', '\0%1')), '\0', { plain = true, trimempty = true }) do
    local kind, text = finding:match('^(%a*):?%s*(.-)%s*$')
    if report[kind] then
      report[kind](text)
    else
      vim.health.info(finding)
    end
  end
  if doctor.stderr ~= '' then
    vim.health.error(doctor.stderr)
  end
end

return M
