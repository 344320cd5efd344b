// Requests to the server that this page came from.

const KEY = 'hak console token';

export class Unauthorized extends Error {}

export const useToken = (token) => sessionStorage.setItem(KEY, token.trim());

async function request(path, options) {
  const headers = { authorization: `Bearer ${(sessionStorage.getItem(KEY) ?? '').replace(/[^!-~]/g, '')}` };
  const response = await fetch(`api/${path}`, { ...options, headers }).catch(() => {
    throw new Error('The console cannot be reached. Is hak console still running?');
  });
  if (response.status === 401) throw new Unauthorized();
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

export const get = (path, query = {}) => request(`${path}?${new URLSearchParams(query)}`);

export const post = (segments, body) => request(segments.map(encodeURIComponent).join('/'), { method: 'POST', body });
