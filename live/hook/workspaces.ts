/** Carries each agent's working folder, variables and remotes from one payload to the next. */

import type { JsonObject } from '../../parsers/read/json.js';
import { createWorkspace, movedTo, type Workspace } from '../../parsers/shell/workspace.js';
import type { WorkspaceKeeper } from '../../parsers/writer/workspaces.js';
import type { Event } from '../../src/trace/events.js';
import type { HookClient } from './clients/client.js';
import { restoreWorkspace, type SavedWorkspace, saveWorkspace } from './saved-workspace.js';

interface Followed {
  agent: string;
  now: SavedWorkspace;
  /** The last call that changed it, and what it was before. */
  call: string;
  before: SavedWorkspace | null;
}

export interface SavedWorkspaces {
  /** The project folder that the run first named. A later payload may name only the folder that the agent has moved to. */
  project: string | null;
  agents: Followed[];
}

const MOST_AGENTS = 8;

/** Serves the parser of one payload. What its call changes is kept only by `save`, since the call may be denied. */
export class PayloadWorkspaces implements WorkspaceKeeper {
  readonly #agents: Followed[];
  readonly #agent: string;
  readonly #client: HookClient;
  readonly #payload: JsonObject;
  #project: string | null;
  #start: Workspace | undefined;
  #end: Workspace | undefined;

  constructor(
    saved: SavedWorkspaces | undefined,
    client: HookClient,
    payload: JsonObject,
    project: string | null = null,
  ) {
    this.#project = saved?.project ?? project;
    this.#agents = saved?.agents ?? [];
    this.#agent = client.agent(payload) ?? '';
    this.#client = client;
    this.#payload = payload;
  }

  before(_agent: string, project: string | null, folder: string | null): Workspace {
    this.#project ??= project;
    const fresh = createWorkspace(this.#project);
    const saved = this.#own()?.now;
    const spoken = (): string =>
      [folder, ...textsIn(this.#payload.tool_input ?? this.#payload.command)].join(' ');
    const restored = saved ? restoreWorkspace(saved, fresh, spoken) : fresh;
    this.#start = restored;
    return folder === null ? restored : movedTo(restored, folder);
  }

  after(_agent: string, _call: string, workspace: Workspace): void {
    this.#end = workspace;
  }

  /** Nothing to do here: `save` undoes a refused call, which it finds among the events. */
  undo(): void {}

  /** `events` are the payload's new events. It is not called for a denied call. */
  save(events: readonly Event[]): SavedWorkspaces {
    const own = this.#own();
    const refused = events.find((event) => event.kind === 'result' && event.outcome === 'refused');
    const call = events.find((event) => event.kind === 'call');
    let next = own;
    if (refused?.kind === 'result') {
      if (own && refused.call === own.call) next = own.before ? { ...own, now: own.before } : undefined;
    } else if (call && this.#end && this.#leavesSomething(this.#end)) {
      const fresh = createWorkspace(this.#project);
      const end = this.#client.namesFolder ? { ...this.#end, folder: fresh.folder } : this.#end;
      next = {
        agent: this.#agent,
        now: saveWorkspace(end, fresh),
        call: call.call,
        before: own?.now ?? null,
      };
    }
    const others = this.#agents.filter((each) => each !== own);
    return { project: this.#project, agents: [...others, ...(next ? [next] : [])].slice(-MOST_AGENTS) };
  }

  #own(): Followed | undefined {
    return this.#agents.find(({ agent }) => agent === this.#agent);
  }

  #leavesSomething(end: Workspace): boolean {
    const start = this.#start ?? end;
    return (
      (!this.#client.namesFolder && end.folder !== start.folder) ||
      end.variables !== start.variables ||
      end.remotes !== start.remotes ||
      end.roots !== start.roots ||
      end.downloads.join() !== start.downloads.join()
    );
  }
}

/** The commands and paths among a call's arguments, which are never nested. */
function textsIn(input: unknown): string[] {
  const values = typeof input === 'object' && input !== null ? Object.values(input) : [input];
  return values.filter((value) => typeof value === 'string');
}
