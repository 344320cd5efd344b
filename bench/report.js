// Rows of figures, as Markdown.

function quantile(values, share) {
  const sorted = values.toSorted((a, b) => a - b);
  const at = (sorted.length - 1) * share;
  return sorted[Math.floor(at)] + (sorted[Math.ceil(at)] - sorted[Math.floor(at)]) * (at % 1);
}

const summarise = (values) => ({ median: quantile(values, 0.5), low: quantile(values, 0.25), high: quantile(values, 0.75) });

export const perSecond = ({ calls, micros }) => (calls * 1e6) / micros;

/** `advantage` is how many times better ours is, and `floor` the least that it must be. `most` bounds our own figure. */
export function row(measure, samples, pick, { better, floor, most }) {
  const [ours, official] = [samples.ours, samples.official].map((taken) => summarise(taken.map(pick)));
  const advantage = better === 'higher' ? ours.median / official.median : official.median / ours.median;
  const met = (!floor || advantage >= floor) && (most === undefined || ours.median <= most);
  return { measure, ours, official, advantage, floor, most, met };
}

const number = (value) => value.toLocaleString('en', value >= 1000 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 });
const spread = ({ median, low, high }) => number(median) + (low === high ? '' : ` (${number(low)} to ${number(high)})`);
const table = (head, rows) => [head, head.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');

export function figures(rows, sides = ['hak', 'Official kit'], ratioName = 'Better by') {
  const cells = ({ measure, ours, official, advantage, floor, most, met }) => {
    const aim = floor ? `${floor}×` : most === undefined ? '' : `at most ${most}`;
    const ratio = advantage > 0 && Number.isFinite(advantage) ? `${number(advantage)}×` : '';
    return [measure, spread(ours), spread(official), ratio, met ? aim : `${aim}, MISSED`];
  };
  return table(['Measure: median (quartiles)', ...sides, ratioName, 'Floor'], rows.map(cells));
}

export function trips(calls) {
  const count = ({ node, mirror, failed }) => (failed ? 'fails' : `${node} + ${mirror}`);
  const cells = ({ tool, ours, official }) => [`\`${tool}\``, count(ours), count(official)];
  return table(['Round trips: node + mirror', 'hak', 'Official kit'], calls.map(cells));
}
