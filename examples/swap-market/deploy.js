// Deploys a market on the sandbox, and prints its ids. With `hak sandbox` running:
//   npm ci && node deploy.js [NODE_ADDRESS]
import { once } from 'node:events';
import { connect } from 'node:net';

import { market } from './market.js';

/** Not 0.0.1002, from which `hak` pays. */
const MAKER = 1011;

const [address = '127.0.0.1:50211'] = process.argv.slice(2);
try {
  // The SDK would keep trying a closed port for minutes.
  const { hostname, port } = new URL(`tcp://${address}`);
  const socket = connect(Number(port), hostname);
  await once(socket, 'connect');
  socket.destroy();
} catch {
  console.error(`No sandbox answers at ${address}. Start \`hak sandbox\` in another terminal.`);
  process.exit(1);
}

const { gold, silver, wrapped, router, quoter } = await market({ [address]: '0.0.3' }, MAKER);
console.log(`GOLD    ${gold}\nSILVER  ${silver}\nWHBAR   ${wrapped}\nrouter  ${router}\nquoter  ${quoter}`);
