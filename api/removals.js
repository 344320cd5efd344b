// Whether a line of api/*.txt may go: the manual never showed it, or the changelog says what to do.
import { execFileSync } from 'node:child_process';

/** The commit of the last release. */
export const RELEASE = '633b8d7';

/** Methods that a type has through a trait, which a manual shows by showing the type. */
const DERIVED = /^(clone|cmp|default|deref|deserialize|drop|eq|fmt|from|from_str|hash|inline_schema|json_schema|partial_cmp|schema_id|schema_name|serialize|try_from|Err|Error|Target)$/;

/** README.md, docs/ and skills/ as they were at `commit`. */
export function manualAt(commit, cwd) {
  try {
    return execFileSync('git', ['grep', '-hI', '', commit, '--', 'README.md', 'docs', 'skills'], { cwd, encoding: 'utf8', maxBuffer: Infinity, stdio: 'pipe' });
  } catch (error) {
    throw new Error(`cannot read the manual of ${commit}; this check needs a full clone`, { cause: error });
  }
}

function rustItem(line) {
  let bare = line.replaceAll('->', '');
  while (/<[^<>]*>/.test(bare)) bare = bare.replace(/<[^<>]*>/g, '');
  const own = (text) => /\b(?:hak_\w+|hedera_agent_kit)(?:::\w+)*/.exec(text)?.[0];
  const subject = /^(unsafe )?impl/.test(bare) ? (own(bare.split(' for ').at(-1)) ?? own(bare)) : /\w+(?:::\w+)+/.exec(bare)?.[0];
  const [name, parent] = (subject ?? bare.split(' ').at(-1)).split('::').reverse();
  if (!/^[A-Z]/.test(parent ?? '')) return { name };
  return DERIVED.test(name) ? { name: parent } : { name, owner: parent, isMember: /^[a-z]/.test(name) };
}

function typescriptItem(line) {
  const [, owner, declaration] = /^\S+ (\w+): (.*)/.exec(line);
  const name = /^(?:(?:readonly|static|abstract|protected|get|set) )*(\w+)\??[(:<]/.exec(declaration)?.[1];
  return name && name !== owner && name !== 'constructor' ? { name, owner, isMember: true } : { name: owner };
}

/** A path such as `a.b[].c`, or a value that it takes. */
function pathItem(line) {
  const [path, value] = line.split(' = ');
  const keys = path.split(/\[\]|\./).filter((key) => key && key !== '*');
  return { name: value ?? keys.at(-1), root: keys[0], parent: keys.at(value ? -1 : -2) };
}

/** What a writer would call the thing that a line lists, and what it belongs to. */
const ITEMS = {
  rust: rustItem,
  typescript: typescriptItem,
  python(line) {
    const [name, owner] = line.split(/[.()]/).filter(Boolean).reverse();
    return /^[A-Z]/.test(owner) || line.endsWith(')') ? { name, owner, isMember: true } : { name };
  },
  flags(line) {
    const [name, owner] = line.split(' ').reverse();
    return { name, owner };
  },
  config(line) {
    const { name, parent } = pathItem(line.replace(/^hak\.toml\./, ''));
    return { name, owner: parent };
  },
  tools(line) {
    const { name, root } = pathItem(line.replace(/^(\w+)_tool\b/, '$1'));
    return name === root ? { name } : { name, owner: root };
  },
  results: (line) => ({ name: pathItem(line).name }),
  routes: (line) => ({ name: line.split(' ').at(-1).replace('/sandbox/v1/', '') }),
};

const escaped = (word) => word.replace(/[^\w]/g, '\\$&');
const mentions = (text, word) => new RegExp(`(?<![\\w-])${escaped(word)}(_tool)?(?![\\w-])`).test(text);

/** A sample can use a field or method of a value without ever naming its type. */
function shows(manual, { name, owner, isMember }) {
  if (!owner || mentions(manual, owner)) return mentions(manual, name);
  return Boolean(isMember) && new RegExp(`[.\`]${escaped(name)}\\b`).test(manual);
}

/** The code spans and blocks of each list item, table row or paragraph. Prose uses too many names as plain words. */
const codeOfEntries = (changelog) => changelog.split(/\n(?=[-*|#] ?|\d+\. |\n[^\s`])/).map((entry) => entry.match(/```.*?```|`[^`]+`/gs)?.join(' ') ?? '');

/**
 * Why `line` of the list called `surface` may go, or else what the changelog has to name.
 * `present` is the list as the product now has it.
 */
export function judge(surface, line, { present, manual, changelog }) {
  const item = ITEMS[surface](line);
  if (!shows(manual, item)) return { allowed: 'the manual never showed it' };

  // A name that is still in use elsewhere must be told from those, and a type or tool goes with all that it had.
  const left = [...present].map(ITEMS[surface]);
  const isLeft = (word) => left.some(({ name, owner }) => name === word || owner === word);
  const { name, owner } = item;
  const ways = [owner && isLeft(name) ? [owner, name] : [name], ...(owner && !isLeft(owner) ? [[owner]] : [])];
  const isTold = changelog.includes(`\`${line}\``) || codeOfEntries(changelog).some((code) => ways.some((words) => words.every((word) => mentions(code, word))));
  return isTold ? { allowed: 'CHANGELOG.md gives its upgrade step' } : { missing: ways[0] };
}
