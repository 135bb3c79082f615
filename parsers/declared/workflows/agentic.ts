/** GitHub's agentic workflows: a Markdown file, and the `.lock.yml` that it is compiled to. Both declare one role. */

import { posix } from 'node:path';
import { JOB } from '../../../src/declared/job.js';
import { nodeId } from '../../../src/graph/nodes.js';
import { asObject, isObject } from '../../read/json.js';
import { servers } from '../clients/servers.js';
import { addValue, ladder, renamer, unknown, values } from '../clients/values.js';
import { type Field, parseYamlFile } from '../field.js';
import { parseFrontMatter } from '../front-matter.js';
import { addRule } from '../rules.js';
import { inert, type SettingReader, settingsReader } from '../settings.js';
import type { ConfigFile, DeclarationWriter } from '../writer.js';
import { agentsIn } from './agents.js';
import { addConditions, addSecrets, addToken, addTriggers } from './grants.js';
import { addJob, jobsOf } from './workflow.js';

function addRole(main: DeclarationWriter, { path }: ConfigFile, at: Field): DeclarationWriter {
  const role = nodeId('agent', `${posix.basename(path).replace(/\.(md|lock\.yml)$/, '')}.md/agent`);
  const out = main.for(role);
  out.add('role', role, at, { detail: 'workflow' });
  return out;
}

/** This is what runs. The agent's job only reads, and the others write what it asks for, so they all count as its. */
export function readCompiledWorkflow(file: ConfigFile, main: DeclarationWriter): boolean {
  const root = parseYamlFile(file, 'yaml');
  const jobs = jobsOf(file, root, main);
  const agent = jobs.find(({ name }) => name === 'agent');
  if (!agent) return false;
  const out = addRole(main, file, agent.field);
  addTriggers(out, root.get('on'), agent.gates(), true);
  addConditions(out, agent.gates().conditions, agent.field);
  for (const job of jobs) addJob(out, job);
  for (const each of agentsIn(agent, agent.permissions.field, main.folder)) each.read(out);
  for (const uses of agent.steps.map(({ field }) => field.get('uses')))
    if (/^github(next)?\/gh-aw/.test(String(uses.value)))
      addValue(out, 'opening', JOB.action, uses, uses.text());
  const firewall = /allowDomains[\\"]+:\[[^\]]*|--allow-domains \S+/.exec(file.text)?.[0];
  if (firewall) unknown(out, agent.field.holding(firewall.match(/[\w*-]+(\.[\w-]+)+/g)), 'firewall');
  return true;
}

const toolNamed = renamer({ Edit: 'edit', WebFetch: 'web-fetch', WebSearch: 'web-search' });
/** How an output looks, and how much of it there is. */
const LOOKS =
  /^(title-prefix|labels|expires|footer|messages|max|description|draft|category|(close|hide)-older-\w+|retention-days|timeout|if-no-changes|report-as-issue)$/;

/** A key turns its feature on by being there, and its options may widen it. */
const features: SettingReader = (out, field, name) => {
  for (const feature of field.members().filter(({ key, value }) => value !== false && !LOOKS.test(key))) {
    addValue(out, 'opening', name, feature, feature.key);
    for (const option of isObject(feature.value) ? feature.members() : [])
      if (!LOOKS.test(option.key)) unknown(out, option, `${name}.${feature.key}.${option.key}`);
  }
};

const tools: SettingReader = (out, field, name) => {
  const isRule = ({ key }: Field): boolean => key === 'bash' || toolNamed(key) !== key;
  for (const tool of field.members().filter((each) => isRule(each) && each.value !== false)) {
    if (!Array.isArray(tool.value))
      addRule(out, 'allow', tool.key === 'bash' ? 'Bash' : toolNamed(tool.key), tool);
    else
      for (const item of tool.items())
        addRule(out, 'allow', `Bash(${String(item.value).replace(/^:\*$/, '*')})`, item);
  }
  const others = field.members().filter((each) => !isRule(each));
  features(out, field.holding(Object.fromEntries(others.map(({ key, value }) => [key, value]))), name);
};

const network: SettingReader = (out, field, name) => {
  const section = isObject(field.value) ? field : field.holding({ allowed: field.value });
  values('opening')(out, section.get('allowed'), name);
  values('restriction')(out, section.get('blocked'), `${name}.blocked`);
  out.addOthers(section, ['allowed', 'blocked'], `${name}.`);
};

const engine: SettingReader = (out, field, name) => {
  if (!isObject(field.value)) return;
  out.addModel(field.get('model'));
  out.addOthers(field, ['id', 'model', 'max-turns'], `${name}.`);
};

/** `on` also says who may start it. Its events are taken from the compiled file, which spells out the short forms. */
const senders: SettingReader = (out, field) => {
  for (const key of ['roles', 'bots', 'forks'])
    values('opening', JOB.user)(out, field.holding(asObject(field.value)[key]), key);
};

const addFrontMatter = settingsReader([
  ['on', senders],
  ['roles bots', values('opening', JOB.user)],
  ['permissions', addToken],
  ['tools', tools],
  ['safe-outputs safe-inputs mcp-scripts', features],
  ['mcp-servers', servers],
  ['network', network],
  ['engine', engine],
  ['imports', values('opening')],
  ['strict', ladder('[true] false')],
  [
    `name description emoji labels metadata source redirect tracker-id run-name timeout-minutes timeout_minutes
     concurrency if env cache checkout runtimes steps post-steps jobs model max-turns`,
    inert,
  ],
]);

export function readAgenticWorkflow(file: ConfigFile, main: DeclarationWriter): boolean {
  const head = parseFrontMatter(file);
  if (!head) return false;
  const out = addRole(main, file, head);
  addFrontMatter(out, head);
  addSecrets(out, head);
  return true;
}
