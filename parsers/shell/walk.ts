/** Walks a Bash script in the order in which it would run. */

import {
  type Command,
  type For,
  forEachChild,
  type Pipeline,
  parse,
  type Redirection,
  type SyntaxNode,
} from 'unbash';
import { isSecretName } from '../../src/trace/credentials.js';
import { contentOf, noteRead, noteWrite, setEnvironment } from './changes.js';
import { destinationOf } from './hosts.js';
import { invoke, isKnownProgram, noteDetachedSecret } from './invoke.js';
import { refuseDeepNesting } from './nesting.js';
import { capture, nested, noteGap, noteReach, type Shell, spend } from './session.js';
import { UNKNOWN } from './text.js';
import { assignedValue, documentText, fieldsOf, textOf } from './words.js';

const MAX_TURNS = 32;
const SOCKET = /^\/dev\/(?:tcp|udp)\/([^/]+)/;

export function evaluateBash(source: string, shell: Shell): void {
  refuseDeepNesting(source);
  visit(parse(source), shell);
}

/** A shell that outlives the command could call them later. */
export function visitUncalledFunctions(shell: Shell): void {
  for (const [name, { called }] of [...shell.session.functions]) {
    if (!called) callFunction(name, [UNKNOWN], shell);
  }
}

function visit(node: SyntaxNode, shell: Shell): void {
  // The parser reads an expansion's text again at each level of nesting.
  if (node.type.endsWith('Expansion')) spend(shell.session, node.end - node.pos);
  nested(shell.session, () => visitNode(node, shell));
}

function visitChildren(node: SyntaxNode, shell: Shell): void {
  forEachChild(node, (child) => visit(child, shell));
}

function visitNode(node: SyntaxNode, shell: Shell): void {
  const { variables, session } = shell;
  switch (node.type) {
    case 'Script':
      if (node.errors?.length) noteGap(session);
      visitChildren(node, node.errors?.length ? { ...shell, doubtful: true } : shell);
      break;
    case 'Command':
      visitCommand(node, shell);
      break;
    case 'Redirected':
      for (const redirect of node.redirects) visit(redirect, shell);
      withRedirects(node.redirects, shell, (input) => visit(node.command, { ...shell, input }));
      break;
    case 'HereDocBody':
    case 'DoubleQuoted':
      // In prose, backticks are meant to quote a word, though the shell runs it.
      forEachChild(node, (child) => {
        const isQuotation = child.type === 'CommandExpansion' && child.text.startsWith('`');
        visit(child, isQuotation ? { ...shell, doubtful: true } : shell);
      });
      break;
    case 'Function':
      session.functions.set(node.name.value, { body: node.body, called: false, running: false });
      break;
    case 'For':
      visitLoop(node, shell);
      break;
    case 'AndOr':
      for (const first of node.commands.slice(0, 1)) visit(first, shell);
      variables.branch(
        () => {
          for (const command of node.commands.slice(1)) visit(command, shell);
        },
        // What follows `mkdir x && cd x` is written for that folder.
        (value) => value[0] === '/' && node.operators[0] === '&&',
      );
      break;
    case 'CompoundList':
      variables.branch(() => visitChildren(node, shell));
      break;
    case 'BraceGroup':
      visitChildren(node.body, shell);
      break;
    case 'Pipeline':
      visitPipeline(node, shell);
      break;
    case 'Subshell':
      variables.scope(() => visitChildren(node, shell));
      break;
    case 'CommandExpansion':
    case 'ProcessSubstitution': {
      const output = capture(session, () => variables.scope(() => visitChildren(node, shell)));
      session.substitutions.set(node.text, output.trimEnd());
      break;
    }
    default:
      visitChildren(node, shell);
  }
}

function visitPipeline({ commands }: Pipeline, shell: Shell): void {
  let { input } = shell;
  for (const command of commands)
    input = capture(shell.session, () => shell.variables.scope(() => visit(command, { ...shell, input })));
  shell.session.printed.push(input ?? '');
}

function visitLoop(loop: For, shell: Shell): void {
  for (const word of loop.wordlist ?? []) visit(word, shell);
  const values = loop.wordlist?.flatMap((word) => fieldsOf(word, shell)) ?? [];
  for (const value of values.length > 0 && values.length <= MAX_TURNS ? values : [UNKNOWN]) {
    shell.variables.set(loop.name.value, value);
    visit(loop.body, shell);
  }
}

function visitCommand(command: Command, shell: Shell): void {
  visitChildren(command, shell);
  const assign = (): void => {
    for (const item of command.prefix) {
      if (item.type !== 'Assignment') continue;
      if (command.name) setEnvironment(shell, item.name, assignedValue(item, shell));
      else shell.variables.set(item.name, assignedValue(item, shell));
    }
  };
  if (!command.name) {
    withRedirects(command.redirects, shell, assign);
    return;
  }
  const argv = [command.name, ...command.args].flatMap((word) => fieldsOf(word, shell));
  const run = (input: string | null): void => {
    const [name = '', ...args] = argv;
    // The definition may not have been reached, so a function never hides a program that we know.
    if (callFunction(name, args, shell) && !isKnownProgram(name)) return;
    if (endsInEmptySecret(command, shell)) noteDetachedSecret(shell.session, argv);
    invoke(argv, input, shell);
  };
  withRedirects(command.redirects, shell, (input) => {
    if (command.prefix.length === 0) run(input);
    else
      shell.variables.scope(() => {
        assign();
        run(input);
      });
  });
}

function endsInEmptySecret({ prefix }: Command, shell: Shell): boolean {
  const last = prefix.at(-1);
  if (last?.type !== 'Assignment' || shell.variables.get(last.name) !== '') return false;
  return isSecretName(last.name) || /key$/i.test(last.name);
}

function callFunction(name: string, args: readonly string[], shell: Shell): boolean {
  const defined = shell.session.functions.get(name);
  if (!defined) return false;
  if (defined.running) return true;
  defined.called = true;
  defined.running = true;
  shell.variables.branch(() => {
    shell.variables.setParameters(args);
    visit(defined.body, shell);
  });
  defined.running = false;
  return true;
}

/** Runs a step with the input that the redirects give it, and puts its output where they say. */
function withRedirects(
  redirects: readonly Redirection[],
  shell: Shell,
  step: (input: string | null) => void,
): void {
  let { input } = shell;
  const files: { path: string; takesOutput: boolean }[] = [];
  for (const redirect of redirects) {
    const target = redirect.type === 'HereDoc' ? documentText(redirect, shell) : redirect.target;
    const text = typeof target === 'string' ? target : target ? textOf(target, shell) : '';
    const { operator, descriptor } = redirect;
    if (redirect.type !== 'Redirect') input = text;
    else if (text.startsWith('/dev/') && SOCKET.test(text)) noteSocket(operator, text, shell);
    else if (operator === '<' || operator === '<>')
      input = capture(shell.session, () => noteRead(shell, text)) || contentOf(shell, text);
    else if (!(operator.endsWith('&') && /^(\d+-?|-)$/.test(text)) && redirect.target?.text[1] !== '(')
      files.push({
        path: text,
        takesOutput: descriptor?.type !== 'FileDescriptor' || descriptor.value === 1,
      });
  }
  if (files.length === 0) {
    step(input);
    return;
  }
  // The files are opened first, in the folder that the step may leave.
  const opening = shell.child();
  opening.variables.set('PWD', shell.variables.get('PWD') ?? shell.session.workspace.folder);
  const output = capture(shell.session, () => step(input));
  for (const { path, takesOutput } of files) noteWrite(opening, path, takesOutput ? output : UNKNOWN);
  shell.session.printed.push(files.some(({ takesOutput }) => takesOutput) ? '' : output);
}

function noteSocket(operator: string, path: string, { session }: Shell): void {
  const host = destinationOf(SOCKET.exec(path)?.[1] ?? '') ?? '?:bash';
  if (operator.includes('<')) noteReach(session, 'fetches', host);
  if (operator.includes('>')) noteReach(session, 'sends', host);
}
