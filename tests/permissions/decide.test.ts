import { expect, it } from 'vitest';
import { decide, type Request } from '../../parsers/permissions/decide.js';
import { parseRules, type RuleLists } from '../../parsers/permissions/suggest.js';
import { createWorkspace } from '../../parsers/shell/workspace.js';
import { isModelledUnprompted, STOPPED, UNPROMPTED } from './client-cases.js';

const workspace = createWorkspace('/home/dev/shop');
const verdict = (request: Omit<Request, 'workspace'>, rules: Partial<RuleLists>): string =>
  decide({ ...request, workspace }, parseRules(rules)).stops[0]?.reason ?? 'runs';

it('lets run what the real client does, and nothing that it stops', () => {
  expect(UNPROMPTED.filter((each) => !isModelledUnprompted(each))).toEqual([]);
  expect(STOPPED.filter(isModelledUnprompted)).toEqual([]);
});

it.each<[Omit<Request, 'workspace'>, Partial<RuleLists>, string]>([
  [
    { tool: 'Bash', command: 'touch a; rm b' },
    { allow: ['Bash'], ask: ['Bash(touch *)'], deny: ['Bash(rm *)'] },
    'denied',
  ],
  [{ tool: 'Bash', command: 'for f in *; do rm "$f"; done' }, { allow: ['Bash(*)'] }, 'runs'],
  [{ tool: 'Bash', command: 'FOO=1 rm b' }, { deny: ['Bash(rm *)'] }, 'denied'],
  [{ tool: 'Bash', command: `echo ${'$('.repeat(9000)}` }, { allow: ['Bash(echo *)'] }, 'opaque'],
  [{ tool: 'Edit', path: 'lib/src/a.ts' }, { allow: ['Edit(src/**)'] }, 'no_rule'],
  [{ tool: 'Write', path: 'src/a.ts' }, { allow: ['Write(src/**)'] }, 'no_rule'],
  [{ tool: 'Write', path: '.env' }, { allow: ['Edit(./**)'], deny: ['Read(.env)'] }, 'denied'],
  [{ tool: 'Grep', path: '~/notes' }, { allow: ['Read(~/notes/**)'] }, 'runs'],
  [{ tool: 'WebFetch', host: 'a.docs.test' }, { allow: ['WebFetch(domain:*.docs.test)'] }, 'runs'],
  [{ tool: 'WebFetch', host: 'a.docs.test' }, { allow: ['WebFetch(domain:docs.test)'] }, 'no_rule'],
  [{ tool: 'mcp__docs__search' }, { allow: ['mcp__docs'] }, 'runs'],
  [{ tool: 'mcp__docs__search' }, { allow: ['mcp__*'] }, 'no_rule'],
  [{ tool: 'Task', parameters: new Map([['subagent_type', 'Plan']]) }, { deny: ['Agent(Plan)'] }, 'denied'],
  [{ tool: 'ExitPlanMode' }, { allow: ['ExitPlanMode'] }, 'question'],
])('decides case %#', (request, rules, expected) => {
  expect(verdict(request, rules)).toBe(expected);
});
