/** What people said, among all that Claude Code puts into `user` records and attachments. */

import { asObject, asObjects, asString, type JsonObject, textOf } from '../../read/json.js';
import type { Thread } from './thread.js';

const TYPED_PART =
  /^\s*(?:<command-\w+>[^<]*<\/command-\w+>\s*){0,2}<(command-args|bash-input|user-memory-input)>([\s\S]*?)<\/\1>/;
const CLIENTS_OWN =
  /^\s*(?:<(?:(?:local-)?command-[a-z]+|bash-[a-z]+|system-reminder|ide_[a-z_]+|[a-z-]+-hook|[a-z]+-notification|tick)>|Caveat: The messages below|This session is being continued from)/;
const PROJECT_INSTRUCTIONS = /^\s*<system-reminder>[^#]{0,200}# claudeMd\n/;
const REMINDER_END = '</system-reminder>';
const SKILL = 'Base directory for this skill:';

function textsOf(content: unknown): string[] {
  return typeof content === 'string'
    ? [content]
    : asObjects(content).flatMap(({ text }) => asString(text) ?? []);
}

/** A reminder can quote a file that holds its closing tag, so all up to the last one is the client's. */
function withoutReminders(text: string): string {
  const [start, end] = [text.indexOf('<system-reminder>'), text.lastIndexOf(REMINDER_END)];
  return start === -1 || end < start ? text : text.slice(0, start) + text.slice(end + REMINDER_END.length);
}

/** A message's own words, without the reminders, selections and output that the client adds. */
export function typedIn(content: unknown): string {
  return textsOf(content)
    .map(withoutReminders)
    .map((text) => TYPED_PART.exec(text)?.[2] ?? (CLIENTS_OWN.test(text) ? '' : text))
    .join('\n')
    .trim();
}

/** The text of a slash command or skill follows in a record of its own. Older versions log CLAUDE.md as a reminder. */
export function noteInstructions(thread: Thread, record: JsonObject, content: unknown): void {
  const text = textOf(content);
  const isExpansion = thread.awaitsExpansion || 'sourceToolUseID' in record || text.startsWith(SKILL);
  if ((record.isMeta || record.isSynthetic) && isExpansion) thread.run.instruct(text);
  else thread.run.instruct(textsOf(content).find((block) => PROJECT_INSTRUCTIONS.test(block)));
  thread.awaitsExpansion = text.trimStart().startsWith('<command-message>');
}

/** The system prompt, the CLAUDE.md files and the lines that sign a commit. Claude writes its memory files itself. */
export function instructionsIn(attachment: JsonObject): unknown[] {
  const { type, files, content, systemPrompt, commit, pr } = attachment;
  if (type === 'prompt_snapshot') return [systemPrompt];
  if (type === 'remote_session_change') return [commit, pr];
  const loaded =
    type === 'instructions' ? asObjects(files) : type === 'nested_memory' ? [asObject(content)] : [];
  return loaded.flatMap((file) => (String(file.type).endsWith('Mem') ? [] : [file.content]));
}

/** What the person answered when they turned a call down. */
export function feedbackIn(refusal: string): string | undefined {
  return /^The user doesn't want to [^\n]*the user said:\n([\s\S]*)/.exec(withoutReminders(refusal))?.[1];
}
