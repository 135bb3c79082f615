import type { Command } from 'commander';
import { collect, command } from '../flags.js';
import { printNotice } from '../terminal.js';

interface McpFlags {
  root?: string[];
  publicKey?: string[];
  allowWrite?: boolean;
  key?: string;
  config?: string;
  allowUnread?: string[];
}

export function mcpCommand(): Command {
  return command('mcp', 'let an agent examine its own run: an MCP server on stdin and stdout')
    .option('--root <dir>', "also read below this folder, besides the project and the clients' logs", collect)
    .option('--public-key <file>', 'a key to trust (default: AGENT_CERTIFY_PUBLIC_KEY)', collect)
    .option('--allow-write', 'with --key, let the agent write the baseline and sign certificates')
    .option('--key <file>', 'the private key to sign with')
    .option(
      '--allow-unread <path>',
      'let checks go without what cannot be read of this file, folder or glob',
      collect,
    )
    .withConfig()
    .addHelpText('after', '\nExample:\n  $ claude mcp add agent-certify agent-certify')
    .action(async ({ root = [], publicKey = [], allowWrite = false, key, config, allowUnread }: McpFlags) => {
      const { requireUsableKeys } = await import('../../api/trust.js');
      const { serveMcp } = await import('../../mcp/server.js');
      await requireUsableKeys(publicKey, key);
      if (allowWrite !== (key !== undefined))
        printNotice('Writing takes both --allow-write and --key, so the tools only preview.');
      const signingKey = allowWrite ? (key ?? null) : null;
      await serveMcp({ roots: root, publicKeys: publicKey, signingKey, config, allowUnread }, printNotice);
    });
}
