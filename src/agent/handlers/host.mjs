// Runs a skill's handlers: a JSON request on each line of stdin, and a reply to each on stdout.
import module from "node:module";
import { sep } from "node:path";
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";
import { inspect } from "node:util";

/**
 * @typedef {{ dir: string, lifecycle: ?string, file: string, handler: string, args: object, config: object }} Request
 * @typedef {Record<string, ((...args: unknown[]) => unknown) | undefined>} Lifecycle
 */

const REPLY = "\x1eskillpm:";
// skillpm stops this process after 10 seconds. This is for when skillpm itself has been killed.
const GIVE_UP_AFTER_MS = 10_500;

// Stdout carries replies, so what a script prints goes to stderr.
const send = process.stdout.write.bind(process.stdout);
process.stdout.write = process.stderr.write.bind(process.stderr);
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});

/** @type {Lifecycle} */
let lifecycle = {};
/** @type {Promise<void> | undefined} */
let ready;
let isEnding = false;

/**
 * @param {unknown} error
 * @returns {string}
 */
function describe(error) {
  if (error instanceof Error) return error.message;
  return typeof error === "string" ? error : inspect(error, { breakLength: Infinity });
}

/**
 * Node would take a `.js` file for CommonJS if the project's package.json says so, or, in older
 * releases, says nothing. A skill's files must load the same in every project.
 * @param {string} dir
 */
async function readAsModules(dir) {
  const source = `
    import { readFileSync } from "node:fs";
    export function load(url, context, next) {
      const isOwn = url.startsWith(${JSON.stringify(pathToFileURL(dir + sep).href)}) && url.endsWith(".js");
      if (!isOwn) return next(url, context);
      const source = readFileSync(new URL(url), "utf8");
      const isModule = /(^|;)\\s*(export[\\s{]|import\\s*[\\s{"'*])/m.test(source);
      return isModule ? { format: "module", source, shortCircuit: true } : next(url, context);
    }`;
  const hooks = `data:text/javascript,${encodeURIComponent(source)}`;
  if (module.registerHooks) module.registerHooks(await import(hooks));
  else module.register?.(hooks);
}

/** @param {Request} request */
async function start({ dir, lifecycle: file, config }) {
  await readAsModules(dir);
  try {
    if (file) {
      const exports = await import(pathToFileURL(file).href);
      lifecycle = { ...exports.default, ...exports };
    }
    await lifecycle.init?.(config);
  } catch (error) {
    throw new Error(`init: ${describe(error)}`);
  }
}

/**
 * @param {Request} request
 * @returns {Promise<unknown>}
 */
async function use(request) {
  const { file, handler, args, config } = request;
  await (ready ??= start(request));
  const { default: run } = await import(pathToFileURL(file).href);
  if (typeof run !== "function") throw new Error("its default export is not a function");
  let result;
  try {
    await lifecycle.on_acquire?.({ handler, args }, config);
    result = await run(args, config);
  } catch (error) {
    await notify("on_error", { handler, args, error }, config);
    throw error;
  }
  await notify("on_complete", { handler, args, result }, config);
  return result;
}

/**
 * Calls a hook whose failure must not change an outcome that is already settled.
 * @param {string} hook
 * @param {unknown[]} args
 * @returns {Promise<boolean>} whether it succeeded
 */
async function notify(hook, ...args) {
  try {
    await lifecycle[hook]?.(...args);
    return true;
  } catch (error) {
    console.error(`${hook}: ${describe(error)}`);
    return false;
  }
}

/** @param {number} code */
async function end(code) {
  if (isEnding) return;
  isEnding = true;
  setTimeout(() => process.exit(1), GIVE_UP_AFTER_MS);
  process.exit((await notify("dispose")) ? code : 1);
}

for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => end(0));
process.on("uncaughtException", (error) => {
  console.error(error);
  end(1);
});

const input = createInterface({ input: process.stdin });
input.on("close", () => end(0));
input.on("line", async (line) => {
  let reply;
  try {
    reply = JSON.stringify({ result: await use(JSON.parse(line)) });
  } catch (error) {
    reply = JSON.stringify({ error: describe(error) });
  }
  send(`${REPLY}${reply}\n`);
});
