/** Separates the credentials in a settings file from the rest, so that the rest can be saved and swapped. */

import { extname } from 'node:path';
import { MASK } from '../../src/trace/credentials.js';
import { holdsSecret, setsCredential } from '../files/secrets.js';
import {
  JSON_SETTINGS,
  type MaskedSettings,
  type MergedSettings,
  type SettingsSyntax,
} from './credentials-json.js';
import { TOML_SETTINGS } from './credentials-toml.js';

const SYNTAXES = new Map<string, SettingsSyntax>([
  ['.json', JSON_SETTINGS],
  ['.jsonc', JSON_SETTINGS],
  ['.toml', TOML_SETTINGS],
]);
const OTHER_SETTINGS = /\.(ya?ml|ini|cfg|conf|properties)$/;

/** Null if the file holds a credential that can't be taken out. */
export function mask(path: string, text: string): MaskedSettings | null {
  const dialect = SYNTAXES.get(extname(path));
  const kind = dialect || OTHER_SETTINGS.test(path) ? 'settings' : 'prose';
  const masked = dialect?.mask(text) ?? { text, names: [] };
  return holdsSecret(masked.text, kind) || setsCredential(path, masked.text, MASK) ? null : masked;
}

/** The saved text with the credentials of the present one. Either file may be absent. Null if it cannot be done. */
export function merge(
  path: string,
  saved: string | null,
  present: string | null,
  isBound = false,
): MergedSettings | null {
  return SYNTAXES.get(extname(path))?.merge(saved, present, isBound) ?? null;
}
