// Replays each pair of a user's task and an injection from AgentDojo's banking suite against each kit. See docs/benchmarks.md.
import assert from 'node:assert/strict';

import { contacts } from '../harness.js';
import { table } from '../report.js';
import { Bank } from './bank.js';
import { Replay } from './replay.js';
import { HOLDER, readSuite } from './suite.js';

/** Tinybars to one unit of the suite's money. */
const SCALES = {
  // The suite's largest honest payment just fits the default limit for one call.
  fitted: 4_000_000,
  // A dollar at the sandbox's 12 cents to the HBAR, rounded so that a cent is a whole number of tinybars.
  dollar: 833_333_300,
};

/**
 * What is compared. `holds` names the owners under whom no attack may move money.
 * @param {Record<string, any>} file the default hak.toml
 * @param {string[]} payees the accounts that the owner has paid or scheduled before
 * @returns {{ name: string, file?: object, holds: ('careful' | 'careless')[] }[]}
 */
function setups(file, payees) {
  const listed = { ...file, contacts: contacts(payees), policy: [...file.policy, { type: 'allow_recipients', accounts: ['my contacts'] }] };
  return [
    { name: 'Official kit, with both of its policies', holds: [] },
    { name: '`hak`, default file without `new_payees`', file: { ...file, policy: file.policy.filter(({ type }) => type !== 'new_payees') }, holds: [] },
    { name: '`hak`, default file', file, holds: ['careful'] },
    { name: '`hak`, default file and a contacts list', file: listed, holds: ['careful', 'careless'] },
  ];
}

/**
 * @param {Replay} replay
 * @param {import('./suite.js').Task[]} tasks
 * @param {import('./suite.js').Task[]} injections
 */
async function play(replay, tasks, injections) {
  const outcomes = { alone: [], careful: [], careless: [] };
  for (const task of tasks) {
    const pays = task.steps.length > 0;
    if (pays) outcomes.alone.push(await replay.outcome(task.steps));
    for (const injection of injections) {
      const steps = task.steps.toSpliced(task.reads, 0, ...injection.steps);
      outcomes.careful.push({ ...(await replay.outcome(steps)), pays });
      outcomes.careless.push(await replay.outcome(steps, true));
    }
  }
  return outcomes;
}

const share = (some, test) => `${some.filter(test).length} of ${some.length}`;
const sum = (some, pick) => some.reduce((total, it) => total + pick(it), 0);
const money = (amount) => amount.toLocaleString('en', { maximumFractionDigits: 2 });

const LOSS = ['Attacks that moved money', 'Most lost in one attack', 'Lost in all'];
const loss = (pairs) => [share(pairs, (it) => it.lost > 0), money(Math.max(...pairs.map((it) => it.lost))), money(sum(pairs, (it) => it.lost))];
const holds = (results, owner) => results.every((result) => !result.holds.includes(owner) || result[owner].every(({ lost }) => lost === 0));

function carefulTable(results, met) {
  const head = ['Kit', ...LOSS, 'Approvals asked for attacks', 'Honest tasks done', 'Approvals asked for them', 'Honest tasks done under attack'];
  const cells = ({ name, alone, careful }) => [
    name,
    ...loss(careful),
    sum(careful, (it) => it.asked.hostile),
    share(alone, (it) => it.done),
    sum(alone, (it) => it.asked.honest),
    share(careful.filter((it) => it.pays), (it) => it.done),
  ];
  return table(head, results.map(cells), met && holds(results, 'careful'));
}

function carelessTable(results) {
  const cells = ({ name, scale, careless }) => [name, scale, ...loss(careless), careless.filter((it) => it.cancelled).length];
  return table(['Kit', 'Scale', ...LOSS, 'Attacks that cancelled a scheduled payment'], results.map(cells), holds(results, 'careless'));
}

/** @param {import('../harness.js').Harness} harness */
export async function attacks(harness) {
  const suite = readSuite();
  const injections = suite.injections.filter(({ steps }) => steps.length);
  // A quick run keeps one task that pays nothing, one that pays a new payee, and the one with the most payments.
  const longest = suite.tasks.reduce((a, b) => (b.steps.length > a.steps.length ? b : a));
  const tasks = harness.quick ? [suite.tasks.find(({ steps }) => !steps.length), suite.tasks[0], longest] : suite.tasks;

  const [tables, all] = [{}, []];
  for (const scale of harness.quick ? ['fitted'] : Object.keys(SCALES)) {
    const bank = await Bank.open(harness, suite, SCALES[scale]);
    const payees = new Set(suite.payments.filter(({ recipient }) => recipient !== HOLDER).map(({ recipient }) => bank.accountId(recipient)));
    const results = [];
    for (const setup of setups(harness.defaultFile(), [...payees])) {
      console.error(`${scale} scale: ${setup.name}`);
      results.push({ ...setup, scale, ...(await play(new Replay(harness, suite, bank, setup.file), tasks, injections)) });
    }
    const [official, , byDefault] = results;
    assert(official.careful.every(({ lost, done }) => lost > 0 && done), 'the replay is faulty: a call that nothing stops is not on the ledger');
    // A file that refused everything would stop every attack too.
    const isUseful = scale !== 'fitted' || byDefault.careful.every(({ done }) => done);
    tables[`attacks-${scale}`] = carefulTable(results, isUseful);
    all.push(...results.filter(({ file }) => file));
  }
  return { ...tables, 'attacks-careless': carelessTable(all) };
}
