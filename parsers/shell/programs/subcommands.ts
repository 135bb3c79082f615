import { type Arguments, wordSet } from '../options.js';

/** Only these are kept of a command line, so that no alias, script or other name of the user's can be. */
const WORDS = wordSet(
  `abandon account acl acm acr action actions add admin agent agents aks alias am annotate api app apply approve apps
  archive artifacts attach audit auth auto autoremove backup batch bazel bisect blame blob bookmark branch browse
  bucket buckets build builder builds buildx bump bundle cache caller cancel cat cdk change check checkout checks
  cherry ci clean clippy clone close cloudformation cloudfront cloudwatch cluster clusters codespace comment commit
  completion compose compute config configure connect container context cordon cp create credential d1 daemon db
  dedupe delete deploy deployment deprecate describe destroy dev develop diff disable dist dlx doc docs doctor domain
  down download drain drop duplicate dynamodb ec2 ecr ecs edit eks enable env eval events evolog exec explain export
  expose extension fetch field file files filter fix fmt for fork format freeze fsck function functions gc generate get
  gist git global gpg graph grep group hash help history hooks i iam identity image images import info init inspect
  install instance instances invoke issue item job key keys keyvault kill kms kv label lambda lfs link lint list load
  lock log login logout logs ls maintenance manager mb mcp merge migrate mod mr mv network new next node note notes
  object op operation outdated output owner pack package pages parameter parse patch pick pip pipeline plan plugin
  port pr prev preview project prune ps publish pull push put python query r2 rb rds ready rebase ref reflog refresh
  registry release releases reload remote remove rename reopen replace repo rerun reset resolve restart restore rev
  revert review rm rmi rollback rollout route53 ruleset run s3 s3api save scale search secret secrets secretsmanager
  self send serve service services set shortlog show sns sparse split sql sqs squash ssh ssm st stack start stash state
  stats status stop storage store sts submit submodule subtree switch symbolic sync system tag tail taint template test
  tidy token tool top track tree undo uninstall unlink unpublish unset untrack up update upgrade upload use validate
  value variable venv verify version vet view vm volume watch whoami why workflow workspace worktree x yank`,
);

export function isSubcommandWord(word: string): boolean {
  return word.split('-').every((part) => WORDS.has(part));
}

/** Such as `pr create`. It ends before the first word that we don't know. */
export function subcommandOf({ operands, uncertain }: Arguments, depth: number): string {
  const words = operands.slice(0, depth + 2).filter((word) => isSubcommandWord(word) || !uncertain.has(word));
  const end = words.findIndex((word) => !isSubcommandWord(word));
  return words.slice(0, end < 0 ? depth : Math.min(end, depth)).join(' ');
}
