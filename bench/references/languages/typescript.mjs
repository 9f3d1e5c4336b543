// Answers questions about the code base in the working folder with TypeScript's language service.
// Each line of input is ["definitions", path] or ["uses", path, line, column], and gets one line of JSON.

import { createRequire } from "node:module";
import { join, relative } from "node:path";
import { createInterface } from "node:readline";

const [modules, paths] = process.argv.slice(2);
const ts = createRequire(join(modules, "/"))("typescript");
const root = process.cwd();

const files = ts.sys.readDirectory(root, [".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs"], ["node_modules"]);
const options = {
  allowJs: true,
  strict: true,
  esModuleInterop: true,
  experimentalDecorators: true,
  jsx: ts.JsxEmit.Preserve,
  target: ts.ScriptTarget.ESNext,
  module: ts.ModuleKind.Preserve,
  moduleResolution: ts.ModuleResolutionKind.Bundler,
  baseUrl: root,
  paths: JSON.parse(paths),
};
const service = ts.createLanguageService({
  ...ts.sys,
  useCaseSensitiveFileNames: () => true,
  getCompilationSettings: () => options,
  getDefaultLibFileName: ts.getDefaultLibFilePath,
  getProjectVersion: () => "1",
  getScriptFileNames: () => files,
  getScriptVersion: () => "1",
  getScriptSnapshot: (file) => ts.ScriptSnapshot.fromString(ts.sys.readFile(file) ?? ""),
});
const sourceOf = (file) => service.getProgram().getSourceFile(file);

const isMethod = (node) =>
  ts.isMethodDeclaration(node) || ts.isMethodSignature(node) || ts.isAccessor(node) ||
  (ts.isPropertyDeclaration(node) && node.initializer && ts.isFunctionLike(node.initializer));

const isRequired = (node) => /^(await )?(require|import)\(/.test(node.initializer?.getText() ?? "");

// The `b` in `A.prototype.b = function () {}`, or in `exports.b = function () {}`.
function assignedName(node, owner) {
  const isAssigned = ts.isBinaryExpression(node) && ts.isPropertyAccessExpression(node.left) && ts.isFunctionLike(node.right);
  return isAssigned && owner.test(node.left.expression.getText()) ? node.left.name : undefined;
}

function* namesIn(statement) {
  if (ts.isExpressionStatement(statement)) {
    yield ["methods", assignedName(statement.expression, /^\w+\.prototype$/)];
    yield ["top-level names", assignedName(statement.expression, /^(module\.)?exports$/)];
  } else if (ts.isVariableStatement(statement)) {
    for (const each of statement.declarationList.declarations) if (!isRequired(each)) yield ["top-level names", each.name];
  } else if (!ts.isImportEqualsDeclaration(statement)) {
    yield ["top-level names", statement.name];
    for (const member of statement.members ?? []) if (isMethod(member)) yield ["methods", member.name];
  }
}

function definitions(path) {
  const source = sourceOf(join(root, path));
  const named = (source?.statements ?? []).flatMap((statement) => [...namesIn(statement)]);
  return named.filter(([, name]) => name && ts.isMemberName(name) && name.text !== "global").map(([group, name]) => {
    const { line, character } = source.getLineAndCharacterOfPosition(name.getStart());
    return [group, name.text, path, line + 1, character];
  });
}

// Servers list a symbol's overloads and overrides among its references.
function declares(name) {
  const node = name.parent;
  if (ts.isPropertyAccessExpression(node)) return assignedName(node.parent, /\.prototype$|exports$/) === name;
  const kinds = [ts.isFunctionLike, ts.isClassLike, ts.isClassElement, ts.isTypeElement, ts.isVariableDeclaration,
    ts.isInterfaceDeclaration, ts.isTypeAliasDeclaration, ts.isModuleDeclaration, ts.isEnumDeclaration];
  return node.name === name && kinds.some((isKind) => isKind(node)) && !isRequired(node);
}

function isGathered({ fileName, textSpan }) {
  const { parent } = ts.getTouchingPropertyName(sourceOf(fileName), textSpan.start);
  return ts.isShorthandPropertyAssignment(parent) && parent.parent.parent.left?.getText() === "module.exports";
}

function uses(path, line, column) {
  const file = join(root, path);
  const position = sourceOf(file).getPositionOfLineAndCharacter(line - 1, column);
  const found = { uses: [], declarations: [[path, line]] };
  const direct = service.getReferencesAtPosition(file, position) ?? [];
  const further = direct.filter(isGathered).flatMap((each) => service.getReferencesAtPosition(each.fileName, each.textSpan.start));
  for (const { fileName, textSpan } of [...direct, ...further]) {
    const source = sourceOf(fileName);
    const name = ts.getTouchingPropertyName(source, textSpan.start);
    if (!files.includes(fileName) || ts.findAncestor(name, ts.isJSDoc)) continue;
    const place = [relative(root, fileName), source.getLineAndCharacterOfPosition(textSpan.start).line + 1];
    (declares(name) ? found.declarations : found.uses).push(place);
  }
  return found;
}

for await (const line of createInterface({ input: process.stdin })) {
  const [question, ...operands] = JSON.parse(line);
  let answer = null;
  try {
    answer = { definitions, uses }[question](...operands);
  } catch (error) {
    console.error(`${line}: ${error.message}`);
  }
  console.log(JSON.stringify(answer));
}
