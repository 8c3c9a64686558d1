const vscode = require("vscode");

exports.activate = async () => {
  const place = new vscode.Position(Number(process.env.LINE) - 1, 0);
  const location = new vscode.Location(vscode.Uri.file(process.env.SOURCE), place);
  vscode.debug.addBreakpoints([new vscode.SourceBreakpoint(location)]);
  await vscode.commands.executeCommand("workbench.view.debug");
  await vscode.debug.startDebugging(vscode.workspace.workspaceFolders[0], "test");
};
