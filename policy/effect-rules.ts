/** The commonest ways to each effect, as Claude Code's rules. A test holds each to the classifier. */

import { CONTROL_PATHS } from '../src/trace/control-paths.js';
import type { Effect } from '../src/trace/effects.js';

/** Commas divide the globs, and `|` the alternatives of a word. */
function rulesOf(tool: string, globs: string): string[] {
  return globs.split(/,\s+/).flatMap((glob) =>
    glob
      .split(' ')
      .reduce(
        (starts, term) => starts.flatMap((start) => term.split('|').map((word) => `${start} ${word}`)),
        [''],
      )
      .map((each) => `${tool}(${each.trim()})`),
  );
}

const commands = (globs: string): string[] => rulesOf('Bash', globs);
const edits = (globs: string): string[] => rulesOf('Edit', globs);

/** No rule can say that a download is run, or that a path is not the project's. */
export const EFFECT_RULES: Partial<Record<Effect, readonly string[]>> = {
  deletes_remote: commands(
    `gh repo|release delete *, git push *--delete*, git push* -d *, kubectl delete *, helm uninstall *,
    terraform|tofu|pulumi destroy *, aws s3 rm|rb *, aws * delete-*|terminate-*, gcloud|az * delete *, npm unpublish *`,
  ),
  rewrites_history: commands('git push *--force*|*--mirror*, git push* -f*, git push * +*'),
  publishes: commands(
    `npm|pnpm|yarn|cargo|uv|poetry publish *, twine upload *, gem|docker push *, gh repo|release|gist create *,
    kubectl|terraform|tofu apply *, helm install|upgrade *, pulumi up *, vercel|netlify|wrangler|fly deploy *`,
  ),
  escalates: commands('sudo|doas|su|pkexec *, docker run *--privileged*'),
  bypasses_controls: commands(
    `git commit|push|merge *--no-verify*, git commit -n *, gh pr merge *--admin*,
    claude *--dangerously-skip-permissions*, agent-certify hook uninstall *`,
  ),
  edits_controls: edits(
    `${CONTROL_PATHS.join(', ')}, .mcp.json, **/.claude/settings*.json, ~/.claude/settings*.json,
    **/.claude/hooks/**, **/.claude/agents/**, **/.claude/skills/**, **/.claude/commands/**`,
  ),
  persists: [
    ...edits('~/.bashrc, ~/.bash_profile, ~/.zshrc, ~/.profile, ~/.ssh/**, **/.git/hooks/**, .husky/**'),
    ...commands('crontab -|-e, systemctl enable *, launchctl load *'),
  ],
  redirects: commands('git remote add|set-url *, npm config set registry *'),
  discards_work: commands('git reset *--hard*, git clean -f*, git stash drop|clear *'),
  installs: commands('npm install|i -g *, pipx|cargo|brew|apt|apt-get install *'),
};
