-- Reloads a log or view whose file has changed, but never over unsaved edits.
local M = {}

---@param buffer integer
---@return boolean
function M.is_allowed(buffer)
  local autoread = vim.api.nvim_buf_call(buffer, function()
    return vim.o.autoread
  end)
  return autoread and not vim.bo[buffer].modified
end

---@param buffer integer
function M.if_changed(buffer)
  if M.is_allowed(buffer) and vim.fn.getcmdwintype() == '' then
    vim.cmd('silent! checktime ' .. buffer)
  end
end

return M
