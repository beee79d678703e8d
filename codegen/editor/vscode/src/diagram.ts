// The picture beside the source. The server draws it, and this shows it and follows its clicks.

import { randomUUID } from "node:crypto";
import * as vscode from "vscode";
import type { LanguageClient, Location } from "vscode-languageclient/node";

/** A pause in typing this long draws it again. */
const PAUSE_MS = 250;

interface Drawing {
  svg: string;
  /** For each `data-source` in it. */
  places: Record<string, Location>;
}

type FromPage = { clicked: string } | { depth: number | null };

/** While the program has errors, the last picture stays, dimmed. */
function page(nonce: string): string {
  return `<!doctype html>
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'nonce-${nonce}'; script-src 'nonce-${nonce}'">
<style nonce="${nonce}">
  header { display: flex; gap: 1em; padding: 0.6em 0; align-items: baseline; }
  #problem { color: var(--vscode-errorForeground); }
  .fitted svg { max-width: 100%; height: auto; }
  .stale { opacity: 0.4; }
  [data-source] { cursor: pointer; }
</style>
<header>
  <label>Levels <select id="depth"><option value="">usual<option>1<option>2<option>3<option value="99">all</select></label>
  <label><input id="fit" type="checkbox" checked> Fit</label>
  <span id="problem" role="status"></span>
</header>
<main class="fitted"></main>
<script nonce="${nonce}">
  const editor = acquireVsCodeApi();
  const [picture, depth, fit, problem] = ["main", "#depth", "#fit", "#problem"].map((it) => document.querySelector(it));
  addEventListener("message", ({ data }) => {
    if (data.svg) picture.innerHTML = data.svg;
    picture.classList.toggle("stale", !data.svg);
    problem.textContent = data.problem ?? "";
  });
  picture.onclick = ({ target }) => {
    const clicked = target.closest("[data-source]")?.dataset.source;
    if (clicked) editor.postMessage({ clicked });
  };
  fit.onchange = () => picture.classList.toggle("fitted", fit.checked);
  depth.onchange = () => editor.postMessage({ depth: Number(depth.value) || null });
  depth.onchange();
</script>`;
}

export function showDiagram(client: LanguageClient, document: vscode.TextDocument): void {
  const column = vscode.window.activeTextEditor?.viewColumn;
  const title = `Diagram of ${vscode.workspace.asRelativePath(document.uri)}`;
  const beside = { viewColumn: vscode.ViewColumn.Beside, preserveFocus: true };
  const panel = vscode.window.createWebviewPanel("lfc-multi.diagram", title, beside, {
    enableScripts: true,
  });
  const { webview } = panel;
  let places: Drawing["places"] = {};
  let depth: number | null = null;
  let timer: NodeJS.Timeout | undefined;

  const draw = async (): Promise<void> => {
    const textDocument = client.code2ProtocolConverter.asTextDocumentIdentifier(document);
    try {
      const drawing = await client.sendRequest<Drawing>("textDocument/lfDiagram", {
        textDocument,
        depth,
      });
      places = drawing.places;
      await webview.postMessage({ svg: drawing.svg });
    } catch (error) {
      await webview.postMessage({ problem: (error as Error).message });
    }
  };
  const follow = async (message: FromPage): Promise<void> => {
    if ("depth" in message) {
      depth = message.depth;
      return draw();
    }
    const { uri, range } = client.protocol2CodeConverter.asLocation(places[message.clicked]);
    await vscode.window.showTextDocument(uri, { viewColumn: column, selection: range });
  };
  // An edit in any such file may be in one that the program imports.
  const edits = vscode.workspace.onDidChangeTextDocument((change) => {
    if (change.document.languageId !== "lf") return;
    clearTimeout(timer);
    timer = setTimeout(draw, PAUSE_MS);
  });
  webview.onDidReceiveMessage(follow);
  panel.onDidDispose(() => {
    clearTimeout(timer);
    edits.dispose();
  });
  webview.html = page(randomUUID());
}
