// Starts `rulekit lsp` for .rules files. All else, colours included, comes from that server.
const vscode = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

let client;

exports.activate = () => {
  const command = vscode.workspace.getConfiguration("rulekit").get("path");
  client = new LanguageClient("rulekit", { command, args: ["lsp"] }, { documentSelector: [{ language: "rules" }] });
  return client.start();
};

exports.deactivate = () => client?.stop();
