-- Sets Neovim up with the Lua block of docs/editors.md, then fixes a finding. scripts/test-editor runs it.

local PATIENCE = 120000
local repository = vim.fs.dirname(vim.fs.dirname(vim.fs.dirname(vim.fs.abspath(arg[0]))))
local manual = table.concat(vim.fn.readfile(repository .. "/docs/editors.md"), "\n")
assert(load(assert(manual:match("```lua\n(.-)```"), "docs/editors.md has no Lua block")))()

local function model(activation)
  return {
    "from torch import nn",
    "\f",
    "class Net(nn.Module):",
    "    def __init__(self):",
    "        super().__init__()",
    '        self.label = "😀 模型"; self.act = ' .. activation,
    "",
    "    def forward(self, x):",
    "        return self.act(x)",
  }
end

local function wait_until(what, condition)
  assert(vim.wait(PATIENCE, condition, 50), "Timed out waiting until " .. what)
end

local project = vim.fn.tempname() .. "/my 模型"
local file = project .. "/model.py"
vim.fn.mkdir(project, "p")
vim.fn.writefile({}, project .. "/pyproject.toml")
vim.fn.writefile(model("lambda x: x"), file)
vim.cmd("filetype on")
vim.cmd.edit(vim.fn.fnameescape(file))

wait_until("a finding is shown", function() return #vim.diagnostic.get(0) == 1 end)
local finding = vim.diagnostic.get(0)[1]
local marked = vim.api.nvim_buf_get_text(0, finding.lnum, finding.col, finding.end_lnum, finding.end_col, {})
assert(finding.code == "ML301" and marked[1] == "lambda x: x", vim.inspect({ finding, marked }))

vim.api.nvim_win_set_cursor(0, { finding.lnum + 1, finding.col })
vim.lsp.buf.code_action({ apply = true, filter = function(action) return action.isPreferred end })
wait_until("the finding is gone", function() return vim.bo.modified and #vim.diagnostic.get(0) == 0 end)
vim.cmd("silent write")
assert(vim.deep_equal(vim.fn.readfile(file), model("nn.Identity()")), vim.inspect(vim.fn.readfile(file)))
print("Neovim showed ML301 and applied its fix.\n")
