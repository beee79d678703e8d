// Writes the files that the extension has besides its code. `npm run build` runs it.

import { readFileSync, readdirSync, writeFileSync } from "node:fs";

import { grammar } from "./grammar";

/** The licence of each package that is in the bundle. */
function notices(): string {
  const { inputs }: { inputs: object } = JSON.parse(readFileSync("build/bundle.meta", "utf8"));
  const folders = Object.keys(inputs).flatMap(
    (path) => /.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? [],
  );
  const notice = (folder: string): string => {
    const file = readdirSync(folder).find((name) => /^licen[cs]e/i.test(name));
    if (file === undefined) throw new Error(`${folder} has no licence file`);
    return `${folder.split("node_modules/").at(-1)}\n\n${readFileSync(`${folder}/${file}`, "utf8")}`;
  };
  return [...new Set(folders)].toSorted().map(notice).join("\n\n");
}

writeFileSync("build/grammar.json", JSON.stringify(grammar()));
writeFileSync("build/THIRD-PARTY-NOTICES.txt", notices());
