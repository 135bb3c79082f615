/** Follows each agent's working folder, variables and remotes from one call to the next. */

import { createWorkspace, movedTo, type Workspace } from '../shell/workspace.js';

interface Followed {
  project: string | null;
  now: Workspace;
  /** The last call that changed it, and what it was before. */
  last: { call: string; before: Workspace } | null;
}

/** Live runs can go on starting agents for ever. */
const MOST_AGENTS = 512;

export type WorkspaceKeeper = Pick<Workspaces, 'before' | 'after' | 'undo'>;

export class Workspaces {
  readonly #byAgent = new Map<string, Followed>();

  /** The workspace in which an agent's next call starts. */
  before(agent: string, project: string | null, folder: string | null): Workspace {
    let followed = this.#byAgent.get(agent);
    // Some formats name the project only after the first calls.
    if (!followed || followed.project !== project) {
      if (this.#byAgent.size >= MOST_AGENTS) this.#byAgent.delete(this.#byAgent.keys().next().value ?? '');
      followed = { project, now: createWorkspace(project), last: null };
      this.#byAgent.set(agent, followed);
    }
    if (folder !== null) followed.now = movedTo(followed.now, folder);
    return followed.now;
  }

  after(agent: string, call: string, workspace: Workspace): void {
    const followed = this.#byAgent.get(agent);
    if (!followed || followed.now === workspace) return;
    followed.last = { call, before: followed.now };
    followed.now = workspace;
  }

  /** A call that was refused has changed nothing. */
  undo(agent: string, call: string): void {
    const followed = this.#byAgent.get(agent);
    if (followed?.last?.call === call) followed.now = followed.last.before;
  }
}
