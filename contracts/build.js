// Compiles src/ and writes the committed bytecode. With --check it only compares.
import { existsSync, mkdirSync, readFileSync, readdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import process from "node:process";
import { fileURLToPath } from "node:url";
import solc from "solc";

const here = dirname(fileURLToPath(import.meta.url));

/** @type {{ file: string, source: string, contract: string, code: "bytecode" | "deployedBytecode" }[]} */
const OUTPUTS = [
  { file: "hedera-agent-kit/contracts/erc20.hex", source: "FungibleToken.sol", contract: "FungibleToken", code: "bytecode" },
  { file: "hedera-agent-kit/contracts/erc721.hex", source: "Collection.sol", contract: "Collection", code: "bytecode" },
  { file: "hak-sandbox/contracts/erc20-factory.hex", source: "Factories.sol", contract: "FungibleTokenFactory", code: "deployedBytecode" },
  { file: "hak-sandbox/contracts/erc721-factory.hex", source: "Factories.sol", contract: "CollectionFactory", code: "deployedBytecode" },
  { file: "hak-sandbox/contracts/probe.hex", source: "Probe.sol", contract: "Probe", code: "bytecode" },
  { file: "hedera-agent-kit/tests/it/contracts/lending-pool.hex", source: "LendingPool.sol", contract: "LendingPool", code: "bytecode" },
  { file: "hak-sandbox/contracts/runner.hex", source: "Runner.sol", contract: "Runner", code: "bytecode" },
];

// Tuned for size, since a Hedera transaction holds 6,144 bytes.
const SETTINGS = {
  evmVersion: "cancun",
  viaIR: true,
  optimizer: { enabled: true, runs: 1 },
  metadata: { appendCBOR: false },
  outputSelection: { "*": { "*": ["evm.bytecode.object", "evm.deployedBytecode.object"] } },
};

/**
 * @typedef {Record<"bytecode" | "deployedBytecode", { object: string }>} Code
 * @typedef {{ severity: string, formattedMessage: string }} Diagnostic
 * @returns {{ errors?: Diagnostic[], contracts: Record<string, Record<string, { evm: Code }>> }}
 */
function compile() {
  const sources = Object.fromEntries(
    readdirSync(join(here, "src")).map((name) => [name, { content: readFileSync(join(here, "src", name), "utf8") }]),
  );
  /** @param {string} path */
  const readImport = (path) => ({ contents: readFileSync(join(here, "node_modules", path), "utf8") });
  const input = JSON.stringify({ language: "Solidity", sources, settings: SETTINGS });
  return JSON.parse(solc.compile(input, { import: readImport }));
}

const { errors = [], contracts } = compile();
for (const { formattedMessage } of errors) process.stderr.write(formattedMessage);
if (errors.some(({ severity }) => severity === "error")) process.exit(1);

for (const { file, source, contract, code } of OUTPUTS) {
  const path = join(here, "..", "crates", file);
  const hex = contracts[source][contract].evm[code].object;
  if (!process.argv.includes("--check")) {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, hex);
    process.stdout.write(`crates/${file}: ${hex.length / 2} bytes\n`);
  } else if (!existsSync(path) || readFileSync(path, "utf8") !== hex) {
    process.stderr.write(`crates/${file} differs from its source; run \`npm run build\` in contracts/\n`);
    process.exitCode = 1;
  }
}
