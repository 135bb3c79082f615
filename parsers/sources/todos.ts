/** Most clients' to-do tools take the whole list in each call, and differ only in their words. */

import { asObject, asString, isObject, type JsonObject, unwrapJson } from '../read/json.js';
import type { TodoList, TranscriptCall } from './source.js';

const LIST_TOOL = /^(todo_?write|(write|update)_?todos?|update_plan|manage_todo_list)$/i;
const CLOSED = /complete|done|cancel|deleted/i;
const STARTED = /in.?progress/i;
const CHECKBOX = /^[ \t]*(?:[-*]|\d+\.) \[(.)\] (.+)$/gm;

export function isListTool(tool: string): boolean {
  return LIST_TOOL.test(tool);
}

/** Returns whether the call held a list. With `merge`, it names only the items that change. */
export function replaceTodos(list: TodoList, { tool, args }: TranscriptCall): boolean {
  const { todos, plan, todoList, merge } = asObject(args);
  const items = isListTool(tool) ? itemsIn(unwrapJson(todos ?? plan ?? todoList ?? args)) : null;
  if (items === null) return false;
  if (merge !== true && merge !== 'true') list.clear();
  for (const [position, item] of items.entries()) {
    const text = asString(item.content ?? item.step ?? item.description ?? item.title ?? item.text);
    const status = item.completed === true ? 'completed' : asString(item.status);
    setTodo(list, asString(item.id) ?? `${position} ${text}`, text, status);
  }
  return true;
}

/** What is `null` stays as it was. */
export function setTodo(list: TodoList, id: string, text: string | null, status: string | null): void {
  const before = list.get(id) ?? { text: `Item ${id}`, open: true, inProgress: false };
  const state = status === null ? {} : { open: !CLOSED.test(status), inProgress: STARTED.test(status) };
  list.set(id, { ...before, ...state, text: text ?? before.text });
}

/** Copilot CLI keeps its list as a Markdown checklist. */
function itemsIn(value: unknown): JsonObject[] | null {
  if (Array.isArray(value)) return value.filter(isObject);
  if (typeof value !== 'string') return null;
  const boxes = [...value.matchAll(CHECKBOX)];
  return boxes.length > 0
    ? boxes.map(([, mark, text]) => ({ text, completed: /x/i.test(mark ?? '') }))
    : null;
}
