/**
 * The process around a federate. The first TypeScript federate has Node's main thread, and each
 * other one a worker, so that they run in parallel and share no globals.
 */

import { once } from "node:events";
import { writeSync } from "node:fs";
import * as path from "node:path";
import { isMainThread, parentPort, SHARE_ENV, Worker, workerData } from "node:worker_threads";
import { addon, outputDirectory } from "./addon.ts";
import { Log } from "./log.ts";

/** How long work that reactions started may go on after the last tag. */
const GRACE_MILLISECONDS = 2000;

/** `finish` is to be called when the federate has ended. */
type Federate = (position: number, finish: () => void) => void;

/** `module` is its index, and `name` is that of its folder. */
export function host(module: number, name: string, federate: Federate): void {
  if (!isMainThread) return hostInWorker(federate);
  writeSynchronously();
  failIfWritesDo();
  const executable = process.env.LF_EXECUTABLE ?? name;
  delete process.env.LF_EXECUTABLE;
  const flags = process.argv.slice(2);
  const modules = addon.beginMain(module, outputDirectory, [executable, ...flags]);
  // A replay may have cut this module's own federate out.
  const first = modules[0] === name ? 1 : 0;
  const own: Federate = first === 1 ? federate : (_, finish) => finish();
  const others = modules.slice(first);
  if (others.length === 0) return own(0, () => end(addon.endMain()));

  const workers = others.map((other, index) => {
    const bundle = path.join(outputDirectory, "lib", other, "main.cjs");
    return new Worker(bundle, { argv: flags, env: SHARE_ENV, workerData: first + index });
  });
  // An error event with no listener ends the process, as that of a preamble should.
  const all = (event: string): Promise<unknown> =>
    Promise.all(workers.map((it) => once(it, event)));
  const ended = all("exit");
  // From here on this thread waits for the others, and could not hear that one did not load.
  void all("message").then(() => own(0, () => void ended.then(() => end(addon.endMain()))));
}

function hostInWorker(federate: Federate): void {
  for (const [stream, file] of [
    [process.stdout, 1],
    [process.stderr, 2],
  ] as const) {
    stream._writev = undefined;
    stream._write = (chunk: string | Buffer, encoding, done) => {
      writeAll(file, typeof chunk === "string" ? Buffer.from(chunk, encoding) : chunk);
      done();
    };
  }
  let hasFinished = false;
  process.on("uncaughtException", (error) => addon.fail(`uncaught ${error.stack ?? error}`));
  process.on("exit", (status) => {
    if (!hasFinished) addon.fail(`it called \`process.exit(${status})\``);
    else if (status !== 0) addon.markFailed();
  });
  parentPort?.postMessage("loaded");
  federate(workerData as number, () => {
    hasFinished = true;
    end(0);
  });
}

/** A worker's own streams go through the main thread, which a reaction may be holding. */
function writeAll(file: number, bytes: Buffer): void {
  try {
    for (let done = 0; done < bytes.length;) done += writeSync(file, bytes, done);
  } catch (error) {
    addon.fail(`cannot write its output: ${error instanceof Error ? error.message : error}`);
  }
}

function end(status: number): void {
  if (status !== 0) process.exit(status);
  const giveUp = (): void => {
    const open = [...new Set(process.getActiveResourcesInfo())].join(", ");
    Log.globalLogger.warn(`the program has ended, so this is cut short: ${open}`);
    process.exit();
  };
  setTimeout(giveUp, GRACE_MILLISECONDS).unref();
}

/** Node queues what a full pipe refuses, and an exit would lose that. */
function writeSynchronously(): void {
  for (const stream of [process.stdout, process.stderr]) {
    (stream as { _handle?: { setBlocking?(on: boolean): void } })._handle?.setBlocking?.(true);
  }
}

/** `console` drops what it cannot write, and says nothing. */
function failIfWritesDo(): void {
  const streams = { "standard output": process.stdout, "standard error": process.stderr };
  let hasFailed = false;
  const report = (name: string, error: NodeJS.ErrnoException): void => {
    const message = `cannot write to ${name}: ${error.message}`;
    // As SIGPIPE ends a program in another language.
    if (error.code === "EPIPE") addon.fail(message);
    if (hasFailed) return;
    hasFailed = true;
    console.error(`error: ${message}; output is missing`);
  };
  for (const [name, stream] of Object.entries(streams)) {
    stream.on("error", (error: Error) => report(name, error));
    process.on("exit", () => {
      // The event comes a tick after the write, and an exit does not wait for it.
      if (stream.errored) report(name, stream.errored);
      if (hasFailed) process.exitCode ||= 1;
    });
  }
}
