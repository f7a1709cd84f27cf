// Makes Node.js look for packages beside this file first. NODE_PATH would not do: ES modules
// ignore it, and `require` prefers any node_modules folder above the script.

import { existsSync } from "node:fs";
import Module from "node:module";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

const here = dirname(fileURLToPath(import.meta.url));

/**
 * Whether `specifier` names a package that is installed here. A package's own imports are left
 * alone, since they may need another version.
 * @param {string} specifier
 * @param {string | undefined} importer Its path or URL.
 * @returns {boolean}
 */
function isOurs(specifier, importer) {
  const name = /^(@[^/]+\/)?\w[\w.-]*(?=\/|$)/.exec(specifier)?.[0];
  const isInPackage = /[\\/]node_modules[\\/]/.test(importer ?? "");
  return name !== undefined && !isInPackage && existsSync(join(here, "node_modules", name));
}

/**
 * @template Resolved
 * @param {string} specifier
 * @param {{ parentURL?: string }} context
 * @param {(specifier: string, context: { parentURL?: string }) => Resolved} next
 * @returns {Resolved}
 */
export function resolve(specifier, context, next) {
  const parentURL = isOurs(specifier, context.parentURL) ? import.meta.url : context.parentURL;
  return next(specifier, { ...context, parentURL });
}

/**
 * @typedef {(specifier: string, parent?: { filename?: string }, isMain?: boolean,
 *   options?: { paths?: string[] }) => string} ResolveFilename
 */

// `register` loads this file again, on a thread of its own, for `resolve` alone.
if (!import.meta.url.endsWith("?hooks")) {
  const commonJs = /** @type {{ _resolveFilename: ResolveFilename }} */ (
    /** @type {unknown} */ (Module)
  );
  const resolveFilename = commonJs._resolveFilename;
  commonJs._resolveFilename = function (specifier, parent, isMain, options) {
    const paths = options?.paths ?? (isOurs(specifier, parent?.filename) ? [here] : undefined);
    return resolveFilename.call(this, specifier, parent, isMain, { ...options, paths });
  };
  if (Module.registerHooks) {
    Module.registerHooks({ resolve });
  } else {
    Module.register(`${import.meta.url}?hooks`);
  }
}
