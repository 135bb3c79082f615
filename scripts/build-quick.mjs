// Builds what has to start quickly: the installed command, and the hook and the status line, each as one script
// whose compiled code V8 can cache.

import { hash } from 'node:crypto';
import { chmodSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { build, transform } from 'esbuild';
import { withLazyConstants } from './lazy-constants.mjs';

const forNode = { bundle: true, platform: 'node', target: 'node20.19', logLevel: 'warning' };

const manifest = JSON.parse(readFileSync(resolve(import.meta.dirname, '../package.json'), 'utf8'));

/** The functions and classes that we take from each package which many calls do not need. */
const SELDOM_USED = {
  '@noble/hashes/sha2.js': ['sha256'],
  '@exodus/bytes/encoding-lite.js': ['getBOMEncoding', 'legacyHookDecode', 'TextDecoder'],
  picomatch: ['default'],
  unbash: ['forEachChild', 'parse'],
};

/** Sets those packages up at their first use instead of at every start. */
const deferSeldomUsed = {
  name: 'defer',
  setup(plugin) {
    plugin.onResolve({ filter: /^[^.]/ }, ({ path, kind, resolveDir }) =>
      path in SELDOM_USED && kind === 'import-statement'
        ? { path, namespace: 'deferred', pluginData: resolveDir }
        : undefined,
    );
    plugin.onLoad({ filter: /./, namespace: 'deferred' }, ({ path, pluginData: resolveDir }) => {
      const exported = SELDOM_USED[path].map((name) => {
        const real = `(require('${path}')${name === 'default' ? '' : `.${name}`})`;
        const body = `return new.target ? new ${real}(...args) : ${real}(...args);`;
        return `function _${name}(...args) { ${body} } export { _${name} as ${name} };`;
      });
      return { contents: exported.join('\n'), resolveDir };
    });
  },
};

/** Writes what cli/quick-start.ts runs: a line that names the build, then one function. Returns the packages in it. */
async function buildQuick(name, entry) {
  const { outputFiles, metafile } = await build({
    ...forNode,
    entryPoints: [entry],
    format: 'cjs',
    legalComments: 'none',
    // A cached script has no module loader for import() to use.
    supported: { 'dynamic-import': false },
    write: false,
    metafile: true,
    plugins: [deferSeldomUsed],
    banner: {
      js: "'use strict'; const bundleUrl = { get href() { return require('node:url').pathToFileURL(__filename).href; } };",
    },
    define: { 'import.meta.url': 'bundleUrl.href' },
  });
  const { code } = await transform(withLazyConstants(outputFiles[0].text), { format: 'cjs', minify: true });
  // One other character, which esbuild leaves in a pattern, would make V8 hold the whole source in two bytes each.
  const text = code.replace(
    /[^\0-\x7f]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
  const id = hash('sha256', manifest.version + text, 'hex').slice(0, 16);
  writeFileSync(`dist/${name}.cjs`, `//${id}\n(function(module,require,__filename){${text}})`);
  return Object.keys(metafile.inputs).flatMap(
    (path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? [],
  );
}

function writeLicences(packages) {
  const notices = [...new Set(packages)].sort().map((folder) => {
    const file = readdirSync(folder).find((name) => /^licen[cs]e/i.test(name));
    const { name, license } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
    return `${name} (${license})\n\n${file ? readFileSync(join(folder, file), 'utf8') : ''}`;
  });
  writeFileSync('dist/LICENSES.txt', notices.join('\n---\n\n'));
}

export async function buildQuickStarts() {
  mkdirSync('dist', { recursive: true });
  const packages = await Promise.all([
    buildQuick('hook', 'live/hook/main.ts'),
    buildQuick('statusline', 'live/statusline.ts'),
  ]);
  writeLicences(packages.flat());
  await Promise.all([
    build({
      ...forNode,
      entryPoints: ['cli/bin.ts'],
      format: 'cjs',
      // Node parses this file anew at every start.
      minify: true,
      // Only Node's own modules are left to load, and `require` would also build an ES module for each.
      banner: { js: "#!/usr/bin/env node\n'use strict'; require = process.getBuiltinModule ?? require;" },
      outfile: 'dist/bin.cjs',
    }),
    build({
      ...forNode,
      entryPoints: { 'hook-slow': 'live/hook/compile.ts' },
      format: 'esm',
      packages: 'external',
      outdir: 'dist',
    }),
  ]);
  chmodSync('dist/bin.cjs', 0o755);
}
