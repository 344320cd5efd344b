// Requests to the server that this page came from.

const KEY = 'hak console token';

export class Unauthorized extends Error {}

// What a passphrase earns stays in this page's memory: a browser may write its storage to disk, where the agent could read it.
let earned = null;

export const useToken = (token) => sessionStorage.setItem(KEY, token.trim());

export const hasToken = () => Boolean(earned ?? sessionStorage.getItem(KEY));

export function forgetToken() {
  earned = null;
  sessionStorage.removeItem(KEY);
}

async function request(path, { headers, ...options } = {}) {
  const authorization = `Bearer ${(earned ?? sessionStorage.getItem(KEY) ?? '').replace(/[^!-~]/g, '')}`;
  const response = await fetch(`api/${path}`, { ...options, headers: { authorization, ...headers } }).catch(() => {
    throw new Error('The console cannot be reached. Is it still running?');
  });
  if (response.status === 401) throw new Unauthorized('Sign in again.');
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

export const get = (path, query = {}) => request(`${path}?${new URLSearchParams(query)}`);

export const post = (segments, body, query = {}) => request(`${segments.map(encodeURIComponent).join('/')}?${new URLSearchParams(query)}`, { method: 'POST', body });

export async function signIn(name, passphrase) {
  const body = JSON.stringify({ name, passphrase });
  ({ token: earned } = await request('sign-in', { method: 'POST', body, headers: { 'content-type': 'application/json' } }));
}
