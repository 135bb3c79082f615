import type { FoundRun } from '../parsers/batch/reduce.js';
import type { RunSet } from '../parsers/batch/runs.js';
import { formatNamed } from '../parsers/detect.js';
import { fileChunks } from '../parsers/read/bytes.js';
import { readFile } from '../parsers/read-file.js';
import type { ContentListener } from '../parsers/writer/run-writer.js';
import { pathOf } from '../src/system/machine.js';
import { reasonOf } from '../src/trace/errors.js';
import type { Context } from './context.js';
import type { RunSelection } from './runs.js';

/** Reads these files again for a listener. Returns, by file, why any could not be read. */
export async function readContents(
  { machine }: Context,
  files: RunSet<FoundRun>['files'],
  { store, clickhouse }: RunSelection,
  listener: ContentListener,
): Promise<Map<string, string>> {
  const faults = new Map<string, string>();
  for (const { file, format } of clickhouse === undefined ? files : []) {
    try {
      const path = pathOf(machine, file);
      if (store) await (await import('../store/sync/parse.js')).replayStored(machine, file, listener);
      else await readFile({ path, name: file, chunks: fileChunks(path), listener }, formatNamed(format));
    } catch (error) {
      faults.set(file, `Cannot read ${file} again: ${reasonOf(error)}.`);
    }
  }
  return faults;
}
