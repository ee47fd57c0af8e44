// Bundles the client into the server's package: index.html, its licence notices, and
// content-hashed files in assets/.
import { createHash } from "node:crypto";
import { existsSync, globSync } from "node:fs";
import { mkdir, readFile, rm, writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { promisify } from "node:util";
import { brotliCompress, constants, gzip } from "node:zlib";
import { type BuildOptions, build, type Metafile, type OutputFile } from "esbuild";
import { collectNotices } from "./notices.ts";

const source = import.meta.dirname;
const target = join(source, "../realtime/transports/http/client");

// Only the large libraries exceed this. They load on demand, and second copies would swell the wheel.
const MAX_BROTLI_BYTES = 500_000;

const common = {
  absWorkingDir: source,
  outdir: join(target, "assets"),
  entryNames: "[name]-[hash]",
  chunkNames: "[name]-[hash]",
  loader: { ".svg": "copy", ".png": "copy", ".wasm": "file", ".woff2": "file" },
  alias: {
    "lfa-ponyfill": "./src/subtitles/left-out.ts",
    "rvfc-polyfill": "./src/subtitles/left-out.ts",
  },
  bundle: true,
  format: "esm",
  // A floor for syntax, not a list of tested versions.
  target: ["chrome111", "firefox121", "safari16.4"],
  minify: true,
  metafile: true,
  write: false,
  logLevel: "warning",
  logOverride: { "commonjs-variable-in-esm": "silent" }, // dash.js ships one such check.
} satisfies BuildOptions;

const workers: Metafile[] = [];

/** Assets are kept only compressed. The server unpacks one for a program that needs that. */
async function writeAsset({
  path,
  contents,
}: Pick<OutputFile, "path" | "contents">): Promise<void> {
  if (existsSync(`${path}.gz`)) return; // The same name is the same content.
  if (contents.length <= MAX_BROTLI_BYTES && !path.endsWith(".woff2")) {
    const params = { [constants.BROTLI_PARAM_QUALITY]: 10 }; // 11 is much slower, for little.
    await writeFile(`${path}.br`, await promisify(brotliCompress)(contents, { params }));
  }
  await writeFile(`${path}.gz`, await promisify(gzip)(contents, { level: 9 }));
}

/** Returns the name of the file. */
async function buildWorker(name: string, entry: string, format: "esm" | "iife"): Promise<string> {
  const entryPoints = { [name]: entry };
  const { metafile, outputFiles } = await build({ ...common, format, entryPoints });
  await Promise.all(outputFiles.map(writeAsset));
  workers.push(metafile);
  return basename(Object.keys(metafile.outputs)[0] ?? "");
}

/** Returns the name of each language's file. The page fetches only the one that it needs. */
async function buildCatalogs(): Promise<Record<string, string>> {
  const entryPoints = globSync("src/language/catalogs/*.json", { cwd: source }).sort();
  const { outputFiles } = await build({ ...common, entryPoints, loader: { ".json": "copy" } });
  await Promise.all(outputFiles.map(writeAsset));
  const names = outputFiles.map(({ path }) => basename(path));
  return Object.fromEntries(names.map((name) => [name.replace(/-\w+\.json$/, ""), name]));
}

await rm(target, { recursive: true, force: true });
await mkdir(common.outdir, { recursive: true });
// The server knows this worker by its name, and gives it a content security policy of its own.
const assWorker = await buildWorker("ass-worker", "jassub/dist/worker/worker.js", "esm");
const hlsWorker = await buildWorker("hls-worker", "hls.js/dist/hls.worker.js", "iife");
const { metafile, outputFiles } = await build({
  ...common,
  entryPoints: ["src/main.tsx", "src/icon.svg", "src/device/icons/*.png"],
  splitting: true,
  define: {
    ASS_WORKER: JSON.stringify(assWorker),
    HLS_WORKER: JSON.stringify(hlsWorker),
    CATALOGS: JSON.stringify(await buildCatalogs()),
  },
});
await Promise.all(outputFiles.map(writeAsset));
const notices = collectNotices(source, [metafile, ...workers]);
await writeFile(join(target, "third-party-notices.txt"), notices);

// The page names its assets as {{main.js}}; the files are called main-HASH.js.
const assets = new Map(
  Object.keys(metafile.outputs)
    .map((path) => basename(path))
    .map((name) => [name.replace(/-\w+(?=\.\w+$)/, ""), name]),
);

async function withAssetNames(file: string, folder: string): Promise<string> {
  const text = await readFile(join(source, file), "utf8");
  return text.replace(/\{\{(.+?)\}\}/g, (_, name: string) => {
    if (!assets.has(name)) throw new Error(`${file} names ${name}, which was not built`);
    return `${folder}${assets.get(name)}`;
  });
}

// It lies among the assets, and its addresses are relative, so they hold under any path prefix.
const manifest = Buffer.from(await withAssetNames("src/device/manifest.webmanifest", ""));
const manifestName = `manifest-${createHash("sha256").update(manifest).digest("hex").slice(0, 8)}.webmanifest`;
await writeAsset({ path: join(common.outdir, manifestName), contents: manifest });
assets.set("manifest.webmanifest", manifestName);

// Otherwise a browser would learn of these only after it had fetched the main script.
const main = Object.values(metafile.outputs).find((file) => file.entryPoint === "src/main.tsx");
const preloads = (main?.imports ?? [])
  .filter(({ kind }) => kind === "import-statement")
  .map(({ path }) => `  <link rel="modulepreload" href="assets/${basename(path)}">\n  `);
const page = await withAssetNames("src/index.html", "assets/");
await writeFile(join(target, "index.html"), page.replace("</head>", `${preloads.join("")}</head>`));
