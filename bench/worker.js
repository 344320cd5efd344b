// The kit of the module named, in process. It reads the same jobs as worker/src/main.rs, and answers alike.
import { createInterface } from 'node:readline';

const { kit } = await import(process.argv[2]);

console.log = console.error;

let memos = 0;

async function work({ tool, params, milliseconds, inFlight, numbered }) {
  const micros = [];
  let last;
  const start = performance.now();
  const lane = async () => {
    do {
      const began = performance.now();
      last = await kit.run(tool, numbered ? { transactionMemo: String(memos++), ...params } : params);
      micros.push((performance.now() - began) * 1000);
      if (!last.includes('"status":"SUCCESS"')) throw new Error(last);
    } while (performance.now() - start < milliseconds);
  };
  await Promise.all(Array.from({ length: inFlight }, lane));
  const elapsed = (performance.now() - start) * 1000;
  micros.sort((a, b) => a - b);
  const percentile = (share) => micros[Math.floor((micros.length * share) / 100)];
  return { calls: micros.length, micros: elapsed, p50: percentile(50), p99: percentile(99), last };
}

for await (const line of createInterface({ input: process.stdin })) {
  const report = await work(JSON.parse(line)).catch((error) => ({ error: error.message }));
  process.stdout.write(`${JSON.stringify(report)}\n`);
}
