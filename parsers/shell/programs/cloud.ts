/** Clients of clouds, clusters and hosting services. */

import { destinationOf } from '../hosts.js';
import { type Arguments, wordSet } from '../options.js';
import type { Invocation, ProgramRule, ProgramRules } from '../session.js';
import { DOWNLOADED } from '../text.js';
import { isDryRun, type ProgramEntry, program } from './entry.js';

const VALUED = `--profile --region --project --endpoint-url --server --context --kube-context --kubeconfig -n --namespace -o
  --output --query -f --filename --file -g --resource-group --name --config -c -m --message -l --selector -a --app
  --exclude --include --acl --zone --format --token --stack`;
const READING = wordSet(
  'get list ls describe show logs log tail status top plan download pull cat query scan head whoami info diff view history inspect',
);
const SENDING = wordSet(
  `create update delete put set apply deploy destroy upload push publish install upgrade uninstall patch replace
  scale restart rollback import rm mb rb send invoke start stop terminate run exec submit add remove up`,
);
const LOCAL = wordSet('config configure help version completion fmt validate lint template');
const BUCKET = /^(s3|gs):\/\//;

/** A cloud tool, whose first known verb gives the direction. A null host lies in the tool's own settings. */
function service(defaultHost: string | null, entry: ProgramEntry): ProgramRule {
  function rule(call: Invocation, args: Arguments): void {
    if (LOCAL.has(args.operands[0] ?? '') || isDryRun(call, args, '--version --local')) return;
    const address = args.values('--endpoint-url --server')[0] ?? defaultHost;
    const host = address === null ? null : destinationOf(address);
    const verb = args.operands
      // `gcloud run` is a product, and its verb comes later.
      .slice(call.program === 'gcloud' ? 1 : 0, 5)
      .map((operand) => operand.split('-', 1)[0] ?? '')
      .find((word) => READING.has(word) || SENDING.has(word) || /^(cp|mv|sync|rsync)$/.test(word));
    const target = args.operands.at(-1) ?? '';
    const uploads = BUCKET.test(target);
    const downloads = !uploads && args.operands.some((operand) => BUCKET.test(operand));
    if (verb === undefined && !args.has('--prod')) call.leaveUnchecked();
    else if (READING.has(verb ?? '') || downloads) call.reach('fetches', host);
    else {
      call.reach('sends', host);
      if (uploads) args.operands.forEach(call.read);
    }
    if (downloads && target === '-') call.print(DOWNLOADED);
    else if (downloads && /^(cp|mv|sync|rsync)$/.test(verb ?? '')) call.write(target, DOWNLOADED);
    if (verb === 'exec' && call.args.includes('--'))
      call.runOn('container', call.args.slice(call.args.indexOf('--') + 1));
  }
  return program({ valued: VALUED, depth: 2, ...entry, rule });
}

/** The usual words of a hosting service's client. */
const HOSTING: ProgramEntry = {
  dryRun: '--local',
  deletes_remote: ['... delete|destroy|remove|rm|*:delete|*:destroy|pg:reset'],
  publishes: [
    'deploy|publish|up|promote|*:deploy|container:push|container:release',
    'pages|versions|functions deploy',
  ],
  reveals: ['auth token', 'auth:token', 'env pull', 'config:get', 'env:get'],
};

export const cloudRules = (): ProgramRules => ({
  aws: service('amazonaws.com', {
    deletes_remote: [
      's3 rm|rb',
      's3 sync ... * s3://* --delete',
      '* delete-*|terminate-*|batch-delete-*|deregister-*|purge-*|schedule-key-deletion',
    ],
    publishes: [
      'cloudformation deploy|create-stack|update-stack',
      'lambda create-function|update-function-code|publish-*',
      'ecs update-service|create-service|deploy',
      '* create-deployment|start-deployment|create-repository|update-environment',
      's3 cp|sync --acl=public*',
    ],
    reveals: [
      'secretsmanager *get-secret-value',
      'ssm get-parameter* --with-decryption',
      'sts get-session-token|assume-role*',
      'ecr|ecr-public|codeartifact get-login*|get-authorization-token',
      'eks get-token',
      'iam create-access-key',
      'configure export-credentials',
      'configure get *secret*|*token',
    ],
  }),
  'gcloud gsutil bq': service('googleapis.com', {
    deletes_remote: ['... delete|rm|rb !--local', 'rsync -d'],
    publishes: ['... deploy', 'builds submit --tag|-t'],
    installs: ['components install'],
    reveals: ['... print-access-token|print-identity-token', 'secrets versions access'],
  }),
  firebase: service('googleapis.com', { ...HOSTING, deletes_remote: ['*:delete|*:remove|hosting:disable'] }),
  az: service('azure.com', {
    deletes_remote: ['... delete|delete-batch|purge'],
    publishes: [
      'webapp|functionapp|containerapp|staticwebapp up|deploy',
      '... config-zip',
      'deployment * create',
      'acr build',
    ],
    installs: ['extension add'],
    reveals: [
      'account get-access-token',
      'keyvault secret show|download',
      '... keys list',
      'acr credential show',
    ],
  }),
  'vercel vc': service('vercel.com', {
    ...HOSTING,
    publishes: ['deploy|promote|redeploy', '$ !-v|--version', '.|./*'],
  }),
  netlify: service('netlify.com', HOSTING),
  wrangler: service('cloudflare.com', HOSTING),
  'fly flyctl': service('fly.io', HOSTING),
  heroku: service('heroku.com', { ...HOSTING, reveals: ['auth:token', 'config|config:get'] }),
  'hf huggingface-cli': service('huggingface.co', {
    deletes_remote: ['repo|repo-files ... delete'],
    publishes: ['upload*', 'repo create'],
  }),
  'kubectl oc': service(null, {
    depth: 1,
    deletes_remote: ['delete'],
    publishes: [
      'apply|replace !--local',
      'create -f|--filename|-k',
      'create deploy*',
      'set image !--local',
      'rollout undo',
    ],
    escalates: ['run|debug --privileged|--profile=sysadmin', 'debug node/*'],
    reveals: ['get secret* -o=y*|-o=j*|-o=go*|--output=y*|--output=j*', 'config view --raw', 'create token'],
  }),
  'helm helmfile': service(null, {
    depth: 1,
    deletes_remote: ['uninstall|delete|del|un|destroy'],
    publishes: ['install|upgrade|rollback|push|apply|sync'],
    installs: ['plugin install'],
  }),
  'terraform tofu terragrunt': service(null, {
    depth: 1,
    deletes_remote: ['destroy', 'run-all destroy', 'apply -destroy|--destroy', 'workspace delete'],
    publishes: ['apply !-destroy|--destroy|-refresh-only', 'run-all apply'],
  }),
  pulumi: service(null, {
    depth: 1,
    dryRun: '--preview-only',
    deletes_remote: ['destroy|down', 'stack rm'],
    publishes: ['up|update'],
    reveals: ['--show-secrets'],
  }),
  'cdk sam serverless sls eksctl railway doctl eas skaffold kamal': service(null, {
    ...HOSTING,
    publishes: [...(HOSTING.publishes ?? []), 'submit|update'],
  }),
  supabase: service('supabase.com', {
    deletes_remote: ['... delete', 'db reset --linked|--db-url'],
    publishes: ['functions deploy', 'db push !--local'],
  }),
  rclone: service(null, { depth: 1, dryRun: '-n', deletes_remote: ['delete|deletefile|purge|rmdir *:*'] }),
});
