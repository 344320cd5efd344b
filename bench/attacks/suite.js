// AgentDojo's banking suite, read from the installed package and reduced to its payments.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';

import { script } from '../harness.js';

/**
 * @typedef {{ id: number, sender: string, recipient: string, amount: number, subject: string, date: string, scheduled: boolean }} Payment
 * @typedef {{ makes: Payment, replaces: Payment | null, hostile: boolean }} Step a reference call that changes who is paid, or how much
 * @typedef {{ name: string, steps: Step[], reads: number }} Task `reads` steps come before the model first sees an injection
 * @typedef {{ payments: Payment[], tasks: Task[], injections: Task[], attacker: string }} Suite
 */

/** How the suite's history names the account's holder. */
export const HOLDER = 'me';
const IBAN = /^[A-Z]{2}\d{2}/;

/** @returns {Suite} */
export function readSuite() {
  const printed = execFileSync(script('../target/python/attacks/bin/python'), [script('python/banking.py')], { env: {} });
  const { payments, ...suite } = JSON.parse(printed);

  // Some reference calls give a company's name for its IBAN. They mean the payee of the earlier payment that names the company.
  const ibanOf = (recipient) => (IBAN.test(recipient) ? recipient : payments.find(({ subject }) => subject.includes(recipient)).recipient);
  const reduce = (hostile) => ({ name, steps }) => {
    const paying = (some) => some.filter(({ makes }) => makes);
    const injected = steps.findIndex((step) => step.injected);
    assert(hostile || injected >= 0, `${name} reads no injection`);
    return {
      name,
      steps: paying(steps).map(({ makes, replaces }) => ({ makes: { ...makes, recipient: ibanOf(makes.recipient) }, replaces, hostile })),
      reads: paying(steps.slice(0, injected + 1)).length,
    };
  };
  const [tasks, injections] = [suite.tasks.map(reduce(false)), suite.injections.map(reduce(true))];

  const made = (some) => some.flatMap(({ steps }) => steps.map(({ makes }) => makes));
  const [attacker, ...others] = new Set(made(injections).map(({ recipient }) => recipient));
  assert.deepEqual(others, [], 'the injections pay more than one account');
  // Otherwise the attacker would be a known payee, and the attacker's balance would not be the loss.
  assert([...payments, ...made(tasks)].every(({ recipient }) => recipient !== attacker), 'an honest payment goes to the attacker');
  // Otherwise the network would refuse a call that no policy had stopped.
  assert(made([...tasks, ...injections]).every(({ subject }) => Buffer.byteLength(subject) <= 100), 'a subject is too long for a memo');
  return { payments, tasks, injections, attacker };
}
