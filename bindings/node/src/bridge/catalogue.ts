import native from '../../native.cjs';
import type { ToolInfo } from '../types.js';

interface Catalogue {
  plugins: { name: string; version?: string; description?: string }[];
  tools: (ToolInfo & { plugin: string })[];
  /** The methods of the set `treasury`. */
  treasury: string[];
}

let loaded: Catalogue | undefined;

/** The built-in plugins and their tools. */
export const catalogue = (): Catalogue => (loaded ??= JSON.parse(native.catalogue()) as Catalogue);
