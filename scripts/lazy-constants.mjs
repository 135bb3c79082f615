// Rewrites a bundle so that its patterns and tables are built at their first use. The hook has hundreds and needs a
// few dozen for a call. Building the rest takes a millisecond, and enough memory to start a garbage collection.

import { parse } from 'acorn';

const CONSTANT = /^[A-Z][A-Z\d_]+$/;

function* nodesIn(node, parent = null) {
  yield [node, parent];
  for (const child of Object.values(node).flat()) if (child?.type) yield* nodesIn(child, node);
}

/** Building one of these changes nothing else, so it does not matter when that happens. */
function isData({ type, regex, callee }) {
  return (
    regex !== undefined ||
    /^(Array|Object)Expression$/.test(type) ||
    (type === 'NewExpression' && ['Map', 'RegExp', 'Set'].includes(callee.name))
  );
}

/** Where an identifier is the name of a property, and of no variable. */
function isPropertyName(node, { key, property, computed }) {
  return !computed && (key === node || property === node);
}

/** Where it is given a value, as a second declaration or a parameter of that name would be. */
function isBound(node, parent) {
  const { type, id, params, param, left, argument } = parent;
  if (/Pattern$|^RestElement$/.test(type)) return type !== 'AssignmentPattern' || left === node;
  const isAssigned = /^(Assignment|Update)Expression$|^For(In|Of)/.test(type) && (left ?? argument) === node;
  return id === node || param === node || params?.includes(node) || isAssigned;
}

/** `var NAME = value` becomes a function that keeps its value, and each use a call of it. */
export function withLazyConstants(source) {
  const program = parse(source, { ecmaVersion: 'latest' });
  const declarations = new Map(
    program.body
      .filter(({ type, declarations }) => type === 'VariableDeclaration' && declarations.length === 1)
      .map((statement) => ({ statement, ...statement.declarations[0] }))
      .filter(({ id, init }) => CONSTANT.test(id.name ?? '') && init && isData(init))
      .map((declaration) => [declaration.id.name, declaration]),
  );
  const nodes = [...nodesIn(program)];
  const destructured = new Set(
    nodes.flatMap(([{ type, properties }]) => (type === 'ObjectPattern' ? properties : [])),
  );
  const uses = nodes.filter(
    ([node, parent]) =>
      node.type === 'Identifier' &&
      declarations.has(node.name) &&
      declarations.get(node.name).id !== node &&
      !isPropertyName(node, parent),
  );
  for (const [node, parent] of uses)
    if (isBound(node, parent) || destructured.has(parent)) declarations.delete(node.name);

  const edits = [
    ...[...declarations].flatMap(([name, { statement, init }]) => [
      [statement.start, init.start, `var ${name}$; function ${name}() { return ${name}$ ??= `],
      [init.end, statement.end, '; }'],
    ]),
    ...uses
      .filter(([{ name }]) => declarations.has(name))
      .map(([{ name, start, end }, { shorthand }]) => [
        start,
        end,
        `${shorthand ? `${name}: ` : ''}(${name}())`,
      ]),
  ].sort(([a], [b]) => a - b);
  return (
    edits.map(([start, , text], at) => source.slice(edits[at - 1]?.[1] ?? 0, start) + text).join('') +
    source.slice(edits.at(-1)?.[1] ?? 0)
  );
}
