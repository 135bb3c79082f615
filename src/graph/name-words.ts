/** The words of a tool's name, and lists to look them up in. */

export function wordsOf(name: string): string[] {
  return name
    .replace(
      /GitHub|GitLab|YouTube|DuckDuckGo|PowerShell|StackOverflow/g,
      (brand) => ` ${brand.toLowerCase()} `,
    )
    .replace(/([a-z0-9])(?=[A-Z])|([A-Z])(?=[A-Z][a-z])/g, '$1$2 ')
    .toLowerCase()
    .replace(/\b(web|todo)(?=search|fetch|read|write)/g, '$1 ')
    .replace(/(?:pull|merge)[ _-]requests?/g, 'pr')
    .split(/[^a-z0-9]+/)
    .filter(Boolean);
}

export function wordSet(words: string): Pick<ReadonlySet<string>, 'has'> {
  return wordTable({ all: words });
}

/** Built on first use: the hook loads these lists at every call, and most calls are to a tool that it knows. */
export function wordTable<T extends string>(
  groups: Partial<Record<T, string>>,
): Pick<ReadonlyMap<string, T>, 'get' | 'has'> {
  const table = new Map<string, T>();
  function get(word: string): T | undefined {
    if (table.size === 0)
      for (const group in groups)
        for (const each of groups[group]?.split(/\s+/) ?? []) table.set(each, group);
    return table.get(word);
  }
  return { get, has: (word) => get(word) !== undefined };
}
