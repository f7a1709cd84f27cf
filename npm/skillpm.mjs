#!/usr/bin/env node
// Starts the native skillpm, which npm has installed as the optional dependency for this platform.

import { spawn } from "node:child_process";
import { createRequire } from "node:module";
import { constants } from "node:os";

const isWindows = process.platform === "win32";
const name = `skillpm-cli-${process.platform}-${isWindows ? "x64" : process.arch}`;

/**
 * @param {string} message
 * @param {string} hint
 * @returns {never}
 */
function fail(message, hint) {
  console.error(`error: ${message}\n  hint: ${hint}`);
  process.exit(2);
}

/** @returns {string} */
function program() {
  try {
    return createRequire(import.meta.url).resolve(`${name}/skillpm${isWindows ? ".exe" : ""}`);
  } catch {
    return fail(
      `the package \`${name}\`, which holds skillpm for this platform, is not installed`,
      "install again on this machine with optional dependencies; there are builds for Linux and macOS on x64 and arm64, and for Windows",
    );
  }
}

// Windows can only kill a process outright, and gives Ctrl-C to the child itself.
/** @type {NodeJS.Signals[]} */
const signals = isWindows ? ["SIGINT", "SIGBREAK"] : ["SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM", "SIGUSR1", "SIGUSR2"];
for (const signal of signals) process.on(signal, () => isWindows || child.kill(signal));

const child = spawn(program(), process.argv.slice(2), { stdio: "inherit" });
child.on("error", (error) => fail(`could not start skillpm: ${error.message}`, "install it again"));
child.on("exit", (code, signal) => {
  if (signal === null) process.exit(code);
  // A shell stops its loop only if the command died of the signal. Node ignores some, hence the code.
  process.exitCode = 128 + constants.signals[signal];
  process.removeAllListeners(signal);
  process.kill(process.pid, signal);
});
