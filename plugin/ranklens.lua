-- Neovim's plugin managers load a repository's root. The plugin itself is in editors/nvim.
local root = vim.fn.fnamemodify(debug.getinfo(1, 'S').source:sub(2), ':p:h:h')
vim.opt.runtimepath:append(root .. '/editors/nvim')
dofile(root .. '/editors/nvim/plugin/ranklens.lua')
