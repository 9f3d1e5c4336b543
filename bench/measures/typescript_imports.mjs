// Reads the paths of the current folder's files, and prints what TypeScript makes of each one's imports.
import fs from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";

const ts = createRequire(`${process.argv[2]}/`)("typescript");
const root = fs.realpathSync(".");
const files = new Set(JSON.parse(fs.readFileSync(0, "utf8")).map((each) => path.join(root, each)));
const named = (pattern) => [...files].filter((each) => pattern.test(path.basename(each)));
const above = (file) => (file === root ? [] : [path.dirname(file), ...above(path.dirname(file))]);
const readJson = (file) => ts.readConfigFile(file, ts.sys.readFile).config ?? {};

const packages = new Map(named(/^package\.json$/).map((each) => [path.dirname(each), readJson(each)]));
const dependenciesOf = (settings) => ({ ...settings.peerDependencies, ...settings.dependencies, ...settings.devDependencies });

function workspaceMembers() {
  const { workspaces = [] } = packages.get(root) ?? {};
  const pnpm = /^packages:((?:\n(?:[ #-].*)?)*)/m.exec(ts.sys.readFile("pnpm-workspace.yaml") ?? "")?.[1] ?? "";
  const patterns = [...(workspaces.packages ?? workspaces), ...[...pnpm.matchAll(/^\s*- ['"]?([^'"\s]+)/gm)].map((each) => each[1])];
  const wanted = patterns.filter((each) => each[0] !== "!").map((each) => `${each}/package.json`);
  const unwanted = patterns.filter((each) => each[0] === "!").map((each) => each.slice(1));
  const found = wanted.length ? ts.sys.readDirectory(root, [".json"], unwanted, wanted) : [];
  return new Map(found.map((each) => [readJson(each).name, path.dirname(each)]).filter(([name]) => name));
}

function link(folder, name, target) {
  const place = path.join(folder, "node_modules", name);
  fs.mkdirSync(path.dirname(place), { recursive: true });
  if (!fs.lstatSync(place, { throwIfNoEntry: false })) fs.symlinkSync(target, place);
}

const members = workspaceMembers();
const links = packages.get(root)?.workspaces ? [...members].map((each) => [root, ...each]) : [];
for (const [folder, settings] of packages) {
  for (const [name, version] of Object.entries(dependenciesOf(settings))) {
    const local = /^(?:file:|link:|portal:|workspace:(?=\.))(.*)/.exec(version);
    const member = members.get(/^workspace:(.+)@/.exec(version)?.[1] ?? name);
    if (local || member) links.push([folder, name, local ? path.resolve(folder, local[1]) : member]);
  }
}
links.forEach((each) => link(...each));

const projects = new Map();
function project(file) {
  if (!projects.has(file) && files.has(file)) {
    const parsed = ts.getParsedCommandLineOfConfigFile(file, {}, { ...ts.sys, onUnRecoverableConfigFileDiagnostic() {} });
    projects.set(file, parsed && { ...parsed, holds: new Set(parsed.fileNames) });
  }
  return projects.get(file);
}

function withReferences(file) {
  const found = new Set([project(file)]);
  for (const each of found) each?.projectReferences?.forEach((other) => found.add(project(ts.resolveProjectReferencePath(other))));
  return [...found].filter(Boolean);
}

const sourceOf = new Map();
for (const each of named(/^[tj]sconfig.*\.json$/).map(project)) {
  if (!each?.options.outDir && !each?.options.declarationDir) continue;
  // The compiler works out the sources' common folder for each file anew, unless it is given.
  const rootDir = ts.getCommonSourceDirectoryOfConfig(each, false);
  for (const source of each.fileNames) {
    const alone = { options: { ...each.options, rootDir }, fileNames: [source] };
    for (const output of ts.getOutputFileNames(alone, source, false)) sourceOf.set(output, source);
  }
}
for (const output of sourceOf.keys()) {
  if (!output.startsWith(root + path.sep) || files.has(output)) continue;
  fs.mkdirSync(path.dirname(output), { recursive: true });
  fs.writeFileSync(output, "");
}

function modulesIn(source) {
  const found = [];
  (function visit(node) {
    const isLoad = ts.isCallExpression(node) && ["import", "require"].includes(node.expression.getText());
    const module = isLoad ? node.arguments[0] : (node.moduleSpecifier ?? node.moduleReference?.expression ?? node.argument?.literal);
    if (module && ts.isStringLiteralLike(module)) found.push(module);
    ts.forEachChild(node, visit);
  })(source);
  return found;
}

function isDependency(file, module) {
  const name = module.split("/", module[0] === "@" ? 2 : 1).join("/");
  const isLinked = above(file).some((folder) => fs.existsSync(path.join(folder, "node_modules", name)));
  return !isLinked && above(file).some((folder) => name in dependenciesOf(packages.get(folder) ?? {}));
}

const queue = new Map();
for (const file of named(/\.[cm]?[jt]sx?$/)) {
  const configs = above(file).flatMap((folder) => ["tsconfig.json", "jsconfig.json"].map((name) => path.join(folder, name)));
  const holder = configs.flatMap(withReferences).find((each) => each.holds.has(file));
  if (holder) queue.set(file, holder.options);
}

const answers = {};
for (const [file, options] of queue) {
  const impliedNodeFormat = ts.getImpliedNodeFormatForFile(file, undefined, ts.sys, options);
  const source = ts.createSourceFile(file, ts.sys.readFile(file), { languageVersion: ts.ScriptTarget.Latest, impliedNodeFormat }, true);
  const resolved = modulesIn(source).map((module) => {
    const mode = ts.getModeForUsageLocation(source, module, options);
    const found = ts.resolveModuleName(module.text, file, options, ts.sys, undefined, undefined, mode).resolvedModule;
    return [module.text, found && fs.realpathSync(found.resolvedFileName)];
  });
  const referenced = source.referencedFiles.map((each) => [each.fileName, ts.resolveTripleslashReference(each.fileName, file)]);
  answers[path.relative(root, file)] = [...resolved, ...referenced].map(([module, found]) => {
    const target = files.has(found) ? found : sourceOf.get(found);
    if (/\.[cm]?[jt]sx?$/.test(target) && !queue.has(target)) queue.set(target, options);
    return [module, target ? path.relative(root, target) : "", isDependency(file, module)];
  });
}
console.log(JSON.stringify(answers));
