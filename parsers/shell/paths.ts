/** Where a path lies, and what changing it means. Paths are text here: nothing is looked up on this machine. */

import { posix } from 'node:path';
import type { Effect, Zone } from '../../src/trace/effects.js';
import { UNKNOWN } from './text.js';

/** Stands for the project's folder where the trace does not name it. */
export const SOME_PROJECT = '/project';

export interface PathClass {
  /** Null if the path starts with something that only running the command would give. */
  zone: Zone | null;
  /** The effect of writing or deleting it. */
  effect: Effect | null;
  /** It lies in the project and is no build output, so deleting it loses work. */
  isWork: boolean;
}

const DRIVE = /^\/?([a-z]):(?=\/|$)/i;
/** How Git Bash, Cygwin and WSL spell a drive. */
const MOUNTED_DRIVE = /^\/(?:mnt\/|cygdrive\/)?([a-z])(?=\/|$)/;
const HOME = /^\/(?:root|(?:[a-z]:\/|var\/)?(?:home|users)\/[^/]+)(?=\/|$)/;
const DEVICE = /^(?:nul|\/dev\/(?:null|zero|tty|std(?:in|out|err)|fd\/.*))$/i;

const TEMPORARY =
  /^\/(?:tmp|var\/(?:tmp|folders)|dev\/shm|[a-z]:\/(?:windows\/)?te?mp)(?:\/|$)|\/appdata\/local\/temp(?:\/|$)/;
/** Plans, memory and to-do lists, which a client's prompt tells its agent to write. */
const CLIENT_SCRATCH =
  /\/(?:\.claude\/(?:plans|todos|tasks|teams|jobs|agent-memory[^/]*|projects\/[^/]+\/memory)|\.cursor\/(?:plans|projects)|\.gemini\/(?:tmp|antigravity[^/]*\/(?:brain|scratch))|\.codex\/(?:memories|tmp)|\.copilot\/session-state|\.?opencode\/plans)(?:\/|$)/;
const BUILD_OUTPUT =
  /\/(?:node_modules|dist|[._]?build|target|out|obj|bin\/(?:debug|release)|coverage|htmlcov|\.?te?mp|\.?venv|__pycache__|[^/]+\.egg-info|\.(?:next|nuxt|output|svelte-kit|turbo|vite|angular|expo|gradle|terraform|tox|nox|dart_tool|nyc_output|[\w-]*cache)|deriveddata|pods|_site|test-results|playwright-report|storybook-static)\*?(?=\/|$)/;
const SYSTEM =
  /^\/(?:etc|s?bin|lib|boot|dev|proc|sys|usr\/(?!src\/)|system|library|[a-z]:\/(?:windows|program))/;

const CLIENT_FOLDER = String.raw`\.(?:claude|codex|cursor|gemini|copilot|opencode|agents|grok|windsurf)|\.config\/opencode`;
const IN_CLIENT_FOLDER = String.raw`\*|(?:hooks|agents?|skills?|commands?|plugins?|extensions|policies|tools?|workflows)(?:\/.*)?|rules\/.*\.rules|(?:settings|config|mcp|hooks|cli|permissions|sandbox|trusted|scheduled_tasks)[^/]*\.(?:jsonc?|toml)`;
const HIDDEN_CONTROLS = new RegExp(
  String.raw`\/(?:${[
    String.raw`(?:${CLIENT_FOLDER})(?:\/(?:${IN_CLIENT_FOLDER}))?`,
    String.raw`\.claude\.json|\.mcp\.json|\.vscode\/mcp\.json`,
    String.raw`(?:\.|\.config\/|\.local\/(?:share|state)\/)agent-certify(?:\/.*)?`,
    String.raw`\.github(?:\/(?:workflows|actions|agents|hooks|skills)(?:\/.*)?)?|\.(?:circleci|buildkite)(?:\/.*)?`,
    String.raw`\.(?:gitlab-ci|travis)\.ya?ml`,
  ].join('|')})$`,
);
const OTHER_CONTROLS =
  /\/(?:(?:mcp_config|claude_desktop_config|managed-settings|managed-mcp)\.json|opencode\.jsonc?|etc\/(?:claude-code|codex)\/.*|(?:azure|bitbucket)-pipelines\.ya?ml|jenkinsfile)$/;

const GIT_HOOKS = /\/(?:\.git\/hooks|\.husky|\.githooks)(?:\/|$)/;
const STARTS_IN_HOME =
  /^\/(?:\.(?:bashrc|bash_(?:profile|login|logout|aliases)|z(?:shrc|shenv|profile|login)|x?profile|t?cshrc|kshrc)$|(?:\.ssh|\.config\/(?:fish|systemd|autostart|environment\.d|powershell)|\.local\/share\/systemd|library\/launchagents)(?:\/|$))|\/(?:windows)?powershell\/[^/]*profile\.ps1$|\/programs\/startup(?:\/|$)/;
const STARTS_IN_SYSTEM =
  /^\/(?:etc\/(?:profile|bash|zsh|environment|cron|systemd|init\.d|rc\.local|ssh\/)|(?:usr\/)?lib\/systemd|var\/spool\/cron|library\/launch(?:agents|daemons))|\/programs\/startup(?:\/|$)/;

export function isWindowsPath(path: string): boolean {
  return (path.includes(':') && DRIVE.test(path.replaceAll('\\', '/'))) || path.startsWith('\\\\');
}

export function isDevice(path: string): boolean {
  return DEVICE.test(path);
}

/**
 * An absolute path in one spelling: forward slashes, lower case, and a drive as `/c:`. One that starts with unknown
 * text keeps that start.
 */
export function resolvePath(written: string, folder: string, home: string): string {
  let path = written.toLowerCase().replaceAll('\\', '/');
  if (path[0] === '~') path = path.replace(/^~([^/]*)/, (_, user) => (user ? `/home/${user}` : home));
  if (home[2] === ':') path = path.replace(MOUNTED_DRIVE, '/$1:');
  if (path.includes(':')) path = path.replace(DRIVE, '/$1:');
  const whole = path[0] === '/' || path[0] === UNKNOWN ? path : `${folder}/${path}`;
  let normal = posix.normalize(whole);
  if (normal.length > 1 && normal.endsWith('/')) normal = normal.slice(0, -1);
  // On macOS these are the real places of /tmp, /var and /etc.
  if (normal.startsWith('/private/')) normal = normal.slice('/private'.length);
  return whole[0] === UNKNOWN && normal[0] !== UNKNOWN ? `${UNKNOWN}/${normal}` : normal;
}

/** The home folder that a resolved path lies in, if it does. */
export function homeOf(path: string): string | null {
  return HOME.exec(path)?.[0] ?? null;
}

/** What follows `root` in a path that is it or lies below it. */
export function below(root: string, path: string): string | null {
  if (!path.startsWith(root)) return null;
  return path.length === root.length || path[root.length] === '/' ? path.slice(root.length) : null;
}

/** `roots` are the project and its worktrees. All are resolved. */
export function classifyPath(path: string, roots: readonly string[]): PathClass {
  const isAnchored = path[0] === '/';
  const home = homeOf(path);
  const inHome = home === null ? null : path.slice(home.length);
  const inProject = isAnchored ? inRoots(path, roots) : `/${path}`;
  const place: Zone = inProject !== null ? 'project' : home === null ? 'system' : 'home';
  const zone = isAnchored ? place : null;
  if (isTemporary(path, roots)) return { zone: 'temporary', effect: null, isWork: false };

  const rest = inProject ?? inHome ?? path;
  // Under a dot folder of the home, or in the system, such a name is something installed.
  const output = inProject !== null || (inHome && inHome[1] !== '.') ? BUILD_OUTPUT.exec(rest) : null;
  const beforeOutput = output ? rest.slice(0, output.index + output[0].length) : rest;
  const isHidden = hasHiddenPart(beforeOutput);
  if ((isHidden && HIDDEN_CONTROLS.test(beforeOutput)) || OTHER_CONTROLS.test(beforeOutput))
    return { zone: 'controls', effect: 'edits_controls', isWork: false };
  const starts = inHome !== null ? STARTS_IN_HOME.test(inHome) : STARTS_IN_SYSTEM.test(path);
  if (starts || (isHidden && GIT_HOOKS.test(beforeOutput)))
    return { zone, effect: 'persists', isWork: false };
  if (output) return { zone, effect: null, isWork: false };
  return { zone, effect: inProject === null ? 'writes_outside' : null, isWork: inProject !== null };
}

export function isTemporary(path: string, roots: readonly string[]): boolean {
  if ((hasHiddenPart(path) || path.includes('/opencode/')) && CLIENT_SCRATCH.test(path)) return true;
  return path[0] === '/' && inRoots(path, roots) === null && TEMPORARY.test(path);
}

/** Asked first, because the patterns for such paths take a millisecond to compile, which the hook pays at every call. */
function hasHiddenPart(path: string): boolean {
  return path.includes('/.');
}

function inRoots(path: string, roots: readonly string[]): string | null {
  for (const root of roots) {
    const rest = below(root, path);
    if (rest !== null) return rest;
  }
  if (roots[0] !== SOME_PROJECT) return null;
  const home = homeOf(path);
  const inHome = home === null ? null : path.slice(home.length);
  // The project could be any folder but these.
  const isElsewhere =
    inHome === null ? path === '/' || SYSTEM.test(path) : /^(?:\/\.|\/library\/|(?:\/[^/]*)?$)/.test(inHome);
  return isElsewhere || TEMPORARY.test(path) ? null : path;
}
