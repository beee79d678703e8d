// Debugs a program as one process, with the debugger of the language that the breakpoints are in.

import { readFileSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import * as vscode from "vscode";

import { activeDocument, execute, folderOf } from "./tasks";

/** A debugger that stops one thread must not make the others take it for lost. */
const PATIENT = ["--silence-limit", "forever"];

/** That of the last `@language` in the text, or else of its `target`. */
function languageAtEndOf(text: string): string | undefined {
  return [...text.matchAll(/(?:@language\s*\(\s*"?|^\s*target\s+)(\w+)/gm)].at(-1)?.[1];
}

async function languageToStopIn(file: vscode.Uri): Promise<string | undefined> {
  const places = vscode.debug.breakpoints.flatMap((it) =>
    it.enabled && it instanceof vscode.SourceBreakpoint && it.location.uri.path.endsWith(".lf")
      ? [it.location]
      : [],
  );
  const document = await vscode.workspace.openTextDocument(places[0]?.uri ?? file);
  const before = places[0] && new vscode.Range(0, 0, places[0].range.start.line + 1, 0);
  return languageAtEndOf(document.getText(before));
}

export const configurations: vscode.DebugConfigurationProvider = {
  async resolveDebugConfigurationWithSubstitutedVariables(folder, given) {
    const file = given.file
      ? vscode.Uri.file(resolve(folder?.uri.fsPath ?? "", given.file))
      : activeDocument()?.uri;
    if (file === undefined) return undefined;
    const [name, cwd] = [basename(file.fsPath, ".lf"), folderOf(file)];
    const output = join(cwd, "build", `${name}.debug`);
    if (!(await execute("build", file, ["--debug", "--one-process", "-o", output])))
      return undefined;

    const [executable, args] = [join(output, "bin", name), [...PATIENT, ...(given.args ?? [])]];
    const common = { name, cwd, type: "lf", request: "launch" };
    switch ((given.language ?? (await languageToStopIn(file)))?.toLowerCase()) {
      case "typescript": {
        const outFiles = [join(output, "lib/**/*.{js,cjs,mjs}")];
        const maps = { outFiles, resolveSourceMapLocations: null, outputCapture: "std" };
        // It is too late to change this session's type, so another takes its place.
        const node = { ...common, type: "node", runtimeExecutable: executable, args, ...maps };
        void vscode.debug.startDebugging(folder, node);
        return undefined;
      }
      case "python": {
        // debugpy starts the interpreter itself, so it is given what the launcher would run.
        const launcher = /^name='(.*)'$[^]*start\.py/m.exec(readFileSync(executable, "latin1"));
        if (launcher === null)
          throw new Error("Python cannot be debugged in a program that has TypeScript.");
        const program = join(output, "lib", launcher[1], "lingua_franca/tools/start.py");
        const env = { PYTHONHASHSEED: "0" };
        const single = [name, ...args, "--workers=1"];
        return {
          ...common,
          isPython: true,
          program,
          args: single,
          env,
          console: "internalConsole",
          justMyCode: false,
        };
      }
      default:
        // The executable may be a script that starts an interpreter.
        return {
          ...common,
          program: "/bin/sh",
          args: ["-c", 'exec "$0" "$@"', executable, ...args],
        };
    }
  },
  resolveDebugConfiguration: (_, given) => ({
    ...given,
    type: "lf",
    request: "launch",
    name: given.name ?? "Debug",
  }),
};

export const adapters: vscode.DebugAdapterDescriptorFactory = {
  createDebugAdapterDescriptor: ({ configuration }) =>
    configuration.isPython
      ? new vscode.DebugAdapterExecutable(process.env.PYTHON ?? "python3", [
          "-m",
          "debugpy.adapter",
        ])
      : new vscode.DebugAdapterExecutable(process.env.GDB ?? "gdb", [
          "--quiet",
          "--interpreter=dap",
        ]),
};
