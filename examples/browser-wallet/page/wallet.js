// Stands in for the user's wallet. Its key lasts as long as the page.
const { PrivateKey, Transaction } = globalThis.sdk;

export async function post(route, body) {
  const response = await fetch(route, { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify(body) });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

export async function connectWallet() {
  const key = PrivateKey.generateED25519();
  const { accountId } = await post('/faucet', { publicKey: key.publicKey.toStringDer() });
  async function signAndSubmit(bytes) {
    const signed = (await Transaction.fromBytes(bytes).sign(key)).toBytes();
    return (await post('/submit', { signed: btoa(String.fromCharCode(...signed)) })).status;
  }
  return { accountId, signAndSubmit };
}
