// Runs the compiler in a terminal, where its errors become problems.

import { dirname } from "node:path";
import * as vscode from "vscode";

export function compiler(): string {
  return vscode.workspace.getConfiguration("lfc-multi").get("command", "lfc-multi");
}

/** Where a command runs, and so where its `build` folder is. */
export function folderOf(file: vscode.Uri): string {
  return vscode.workspace.getWorkspaceFolder(file)?.uri.fsPath ?? dirname(file.fsPath);
}

export function activeDocument(): vscode.TextDocument | undefined {
  const editors = [vscode.window.activeTextEditor, ...vscode.window.visibleTextEditors];
  const document = editors.find((editor) => editor?.document.languageId === "lf")?.document;
  if (document === undefined) void vscode.window.showErrorMessage("Open a .lf file first.");
  return document;
}

/** Resolves to whether it succeeded. */
export async function execute(
  action: string,
  file: vscode.Uri,
  flags: string[] = [],
): Promise<boolean> {
  await vscode.workspace.saveAll();
  const process = new vscode.ProcessExecution(compiler(), [action, file.fsPath, ...flags], {
    cwd: folderOf(file),
  });
  const scope = vscode.workspace.getWorkspaceFolder(file) ?? vscode.TaskScope.Workspace;
  const task = new vscode.Task(
    { type: "lfc-multi", action },
    scope,
    action,
    "lfc-multi",
    process,
    "$lfc-multi",
  );
  task.presentationOptions = { clear: true };
  return new Promise((resolve, reject) => {
    const listener = vscode.tasks.onDidEndTaskProcess(({ execution, exitCode }) => {
      if (execution.task.source !== task.source || execution.task.name !== action) return;
      listener.dispose();
      resolve(exitCode === 0);
    });
    vscode.tasks.executeTask(task).then(undefined, reject);
  });
}
