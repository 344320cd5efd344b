// Tables of figures, as Markdown.
import { readFileSync, writeFileSync } from 'node:fs';

/** @typedef {{ text: string, met: boolean }} Table `met` is false if a figure misses its aim */

const PAGE = new URL('../docs/benchmarks.md', import.meta.url);

/** @param {number[]} values */
export function quantile(values, share) {
  const sorted = values.toSorted((a, b) => a - b);
  const at = (sorted.length - 1) * share;
  return sorted[Math.floor(at)] + (sorted[Math.ceil(at)] - sorted[Math.floor(at)]) * (at % 1);
}

export const perSecond = ({ calls, micros }) => (calls * 1e6) / micros;

/** @param {number} value */
export const number = (value) => value.toLocaleString('en', value >= 1000 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 });

/** @param {number[]} values */
function spread(values) {
  const [low, median, high] = [0.25, 0.5, 0.75].map((share) => number(quantile(values, share)));
  return low === high ? median : `${median} (${low} to ${high})`;
}

/**
 * @param {string[]} head
 * @param {(string | number)[][]} rows
 * @returns {Table}
 */
export function table(head, rows, met = true) {
  const line = (cells) => `| ${cells.join(' | ')} |`.replaceAll('  ', ' ');
  return { text: [line(head), `${'|---'.repeat(head.length)}|`, ...rows.map(line)].join('\n'), met };
}

/**
 * Compares the samples of two sides. The ratio is above 1 if the first side is better.
 * @param {string} measure
 * @param {Record<string, any[]>} samples
 * @param {(sample: any) => number} pick
 * @param {object} aim
 * @param {'higher' | 'lower'} aim.better
 * @param {number} [aim.floor] the least that the ratio may be
 * @param {number} [aim.ceiling] the most that the ratio may be
 * @param {number} [aim.most] the most that the first side's figure may be
 */
export function row(measure, samples, pick, { better, floor, ceiling, most }) {
  const sides = Object.values(samples).map((taken) => taken.map(pick));
  const [first, second] = sides.map((values) => quantile(values, 0.5));
  const ratio = better === 'higher' ? first / second : second / first;
  const met = !(ratio < floor || ratio > ceiling || first > most);
  const aim = floor ? `At least ${floor}×` : ceiling ? `At most ${ceiling}×` : most === undefined ? '' : `At most ${most}`;
  return { cells: [measure, ...sides.map(spread), ratio > 0 && Number.isFinite(ratio) ? `${number(ratio)}×` : '', met ? aim : `${aim}, missed`], met };
}

/**
 * @param {ReturnType<typeof row>[]} rows
 * @returns {Table}
 */
export function comparison(rows, sides = ['`hak`', 'Official kit'], ratio = 'Better by') {
  return table(['Measure', ...sides, ratio, 'Aim'], rows.map(({ cells }) => cells), rows.every(({ met }) => met));
}

/**
 * Replaces the table that follows `<!-- NAME -->` in docs/benchmarks.md.
 * @param {string} name
 * @param {Table} fresh
 */
export function updatePage(name, { text }) {
  const [page, old] = [readFileSync(PAGE, 'utf8'), new RegExp(`(?<=^<!-- ${name} -->\\n\\n)(\\|.*\\n)+`, 'm')];
  if (old.test(page)) writeFileSync(PAGE, page.replace(old, () => `${text}\n`));
  else console.error(`docs/benchmarks.md does not show the table ${name}`);
}
