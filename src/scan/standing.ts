/** What a baseline makes of something that a scan would otherwise warn of. */

import { type Grant, grantKey } from '../baseline/grant.js';
import { holderOf, type PermittedSet } from '../baseline/permitted.js';

export interface Standing {
  /** Null where there is no baseline, or it cannot tell. */
  of(wanted: Grant): 'permitted' | 'drift' | null;
  judgesFlows: boolean;
}

export const UNJUDGED: Standing = { of: () => null, judgesFlows: false };

export function standingIn({ before, added }: { before: PermittedSet; added: readonly Grant[] }): Standing {
  const [holds, news] = [holderOf(before), new Set(added.map(grantKey))];
  return {
    of: (wanted) => (news.has(grantKey(wanted)) ? 'drift' : holds(wanted) ? 'permitted' : null),
    judgesFlows: !before.legacy,
  };
}
