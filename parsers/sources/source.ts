/** The contract between a source's folder and the rest of the product. */

import type { Capability, ToolTable } from '../../src/graph/capabilities.js';
import type { Machine } from '../../src/system/machine.js';
import type { Project } from '../../src/system/project.js';
import type { Database } from '../../src/system/sqlite.js';
import type { Aspect, RunInfo } from '../../src/trace/run.js';
import { asObjects, type JsonObject } from '../read/json.js';
import type { Output } from '../writer/output.js';
import type { Fragment } from '../writer/run-writer.js';

/** A client or framework. */
export interface Source {
  client: string;
  /** Its name in prose, such as "Claude Code". */
  title: string;
  formats: readonly Format[];
  /** What its built-in tools can do. */
  tools?: ToolTable;
  /** What to tell a user whose trace leaves things out: how to get a full one. */
  fullerTrace?: string;
  /**
   * The files and folders that hold its logs, whether or not they exist. Given a project, it may narrow them;
   * it must, if its runs record no working directory, because such runs are kept.
   */
  locate?(machine: Machine, project: Project | null): string[] | Promise<string[]>;
  /** Whether a file met in a folder is one of its side files, which are neither traces nor worth a mention. */
  isSideFile?(path: string): boolean;
  /** The words of the command that takes a session up again. */
  resume?(session: string): string[];
  /** For a to-do list that all of a run's agents share and edit item by item. Returns whether the call did. */
  editTasks?(tasks: TodoList, call: TranscriptCall): boolean;
  /** What the store needs to know of its files. */
  storage?: Storage;
}

/** The store keeps the first two byte for byte. Of a secret it notes the name, of a heavy file the size too. */
export type FileClass = 'conversation' | 'configuration' | 'secret' | 'heavy';

/** A folder in which a client keeps files. */
export interface ClientFolder {
  /** The same on every system. The client's main folder is `home`. */
  name: string;
  path: string;
  /**
   * Globs from the folder. `secret` is tried first, then `conversation`, then `configuration`. What none of them
   * names is heavy, and so is never opened.
   */
  files: Partial<Record<Exclude<FileClass, 'heavy'>, string[]>>;
  runs?: RunFiles;
  /** The folder of a repository that holds configuration of the same form, such as `.claude`. */
  declaredAs?: string;
}

/** Where in a client's folder single runs lie. Paths start at that folder, and are written with `/`. */
export interface RunFiles {
  /** The conversation files that belong to one run alone. Nothing else is packed or restored. */
  globs: string[];
  /** Where the client looks for this file when its run is of that working directory. */
  moved?(path: string, cwd: string): string;
  /** A project's folder has another name on each machine, so files move even if their directory is the same. */
  isNamedPerMachine?: boolean;
  /** A file that tells whose runs a folder holds, if restoring this one to `path` calls for it. */
  marker?(cwd: string, file: { path: string; head: string }): { path: string; text: string } | null;
  /** The folder for a run that was stored from elsewhere, given its files' paths from their common folder. */
  adopt?(run: Pick<RunInfo, 'id' | 'format' | 'project'>, paths: string[]): string | null;
}

/** A file's text, or at least its first `bytes`. Empty if there is none. */
export type ReadText = (path: string, bytes?: number) => string;

export interface Storage {
  folders?(machine: Machine): ClientFolder[];
  /** Like a format's `alsoReads`, for one that is not cached and so has none. The files need not exist. */
  neighbours?(path: string, format: string): string[];
  /** For databases that also hold credentials: the only tables that may be copied, by format. */
  tables?: Record<string, readonly string[]>;
  /** A JSON file that holds the user's `mcpServers` beside the login. Snapshots compare them, and never write it. */
  serversFile?(machine: Machine): string;
  /** Whether a trace that records no folder is of this project. The files may be gone, so `read` gives their text. */
  isOfProject?(path: string, project: Project, read: ReadText): boolean;
  /** The sessions that the client says it has open, each with its process, which may have ended since. */
  openSessions?(machine: Machine): { id: string; pid: number }[];
}

export interface Format {
  /** The value of `--from`. */
  name: string;
  /** What no trace in this format can tell. A parser adds more per run with `describe`. */
  missing: readonly Aspect[];
  /** Of one run in two formats that tell equally much, the higher wins. Below 0 it yields to any other. Default 0. */
  rank?: number;
  /** One file holds every project's runs, so a run that names no project belongs to none. */
  spansProjects?: boolean;
  /** Runs on the head of every file: keep it cheap, and sure. */
  detect(sample: Sample): boolean;
  /**
   * The files and folders that belong with these traces and can lie elsewhere, such as their sub-agents'. They need
   * not exist, and may be among those given. It is asked again about what it finds, so one level is enough.
   */
  companions?(paths: readonly string[]): string[] | Promise<string[]>;
  /** The other files that reading this one looks at. Only a format that names them, even as none, is cached. */
  alsoReads?(path: string): string[];
  /** Parsers load on first use, so that a scan pays only for the formats it meets. */
  load(): Promise<Parser>;
}

/** The head of a file. */
export interface Sample {
  /** Absolute, or `-` for standard input. */
  path: string;
  text: string;
  /** Its first JSON values: lines, whole documents, or the elements of a top-level array. */
  records: unknown[];
  /** The table names, if it is an SQLite database. */
  tables: string[];
}

/** Takes one file piece by piece, writing events as soon as it knows them, so that it can follow a live log. */
export interface Reader<Piece> {
  /** `text` is the piece as it stood in the file. */
  push(piece: Piece, line: number, text: string): void;
  /** Writes whatever had to wait for the end of the file. */
  end?(): void;
}

interface Joins {
  /**
   * Sees all fragments in this format before they are put together, for ties between files that ids alone
   * don't give. It may change them in place.
   */
  join?(fragments: Fragment[]): void;
}

export interface JsonParser extends Joins {
  reads: 'json';
  /** An array is one record of this format. For any other, an array of objects is a batch of records. */
  keepsArrays?: boolean;
  open(out: Output): Reader<unknown>;
}

export interface TextParser extends Joins {
  reads: 'text';
  open(out: Output): Reader<string>;
}

export interface DatabaseParser extends Joins {
  reads: 'sqlite';
  read(database: Database, out: Output): void;
  /**
   * For a database that is only added to, and dates what it holds. Each call of the function that it returns writes up
   * to `most` rows that are new, and says whether there may be more.
   */
  follow?(out: Output): (database: Database, most: number) => boolean;
}

export type Parser = JsonParser | TextParser | DatabaseParser;

/** A call as the transcript has it, content and all. */
export interface TranscriptCall {
  tool: string;
  args: unknown;
  /** The beginning of what it returned. */
  result: string;
}

/** Items by id, closed ones included. */
export type TodoList = Map<string, { text: string; open: boolean; inProgress: boolean }>;

/** From rows of capabilities, each with the names of the tools that have them, separated by white space. */
export function toolTable(...rows: [capabilities: Capability[], tools: string][]): ToolTable {
  const table: Record<string, Capability[]> = Object.create(null);
  for (const [capabilities, tools] of rows)
    for (const tool of tools.replaceAll('\n', ' ').split(' ')) if (tool) table[tool] = capabilities;
  return table;
}

/** A `detect` for a format that any one of its JSON objects gives away. */
export function anyRecord(test: (record: JsonObject) => boolean): Format['detect'] {
  return ({ records }) => asObjects(records).some(test);
}
