import * as vscode from "vscode";
import { LanguageClient } from "vscode-languageclient/node";

import { adapters, configurations } from "./debugging";
import { showDiagram } from "./diagram";
import { activeDocument, compiler, execute } from "./tasks";

let client: LanguageClient | undefined;

export async function activate({ subscriptions }: vscode.ExtensionContext): Promise<void> {
  const server = { command: compiler(), args: ["lsp"] };
  const started = new LanguageClient("lfc-multi", server, {
    documentSelector: [{ language: "lf" }],
  });
  client = started;
  const commands: Record<string, (document: vscode.TextDocument) => unknown> = {
    build: ({ uri }) => execute("build", uri),
    run: ({ uri }) => execute("run", uri),
    test: ({ uri }) => execute("test", uri),
    debug: ({ uri }) => {
      const configuration = { type: "lf", request: "launch", name: "Debug", file: uri.fsPath };
      return vscode.debug.startDebugging(vscode.workspace.getWorkspaceFolder(uri), configuration);
    },
    diagram: (document) => showDiagram(started, document),
  };
  for (const [name, run] of Object.entries(commands)) {
    const onActive = (): unknown => {
      const document = activeDocument();
      return document && run(document);
    };
    subscriptions.push(vscode.commands.registerCommand(`lfc-multi.${name}`, onActive));
  }
  subscriptions.push(
    vscode.debug.registerDebugConfigurationProvider("lf", configurations),
    vscode.debug.registerDebugAdapterDescriptorFactory("lf", adapters),
  );
  try {
    await started.start();
  } catch {
    const message = `Cannot run \`${compiler()}\`. Install it, or give its path in the setting lfc-multi.command.`;
    void vscode.window.showErrorMessage(message);
  }
}

export async function deactivate(): Promise<void> {
  if (client?.isRunning()) await client.stop();
}
