// The server, the token, and the addresses of views.

const tokenKey = 'tickwork.token';

export function setToken(token) {
  if (token) localStorage.setItem(tokenKey, token);
  else localStorage.removeItem(tokenKey);
}

/** Moves the token of a start-up link from the address bar into this origin's storage. */
export function takeTokenFromAddress() {
  if (!location.hash.startsWith('#token=')) return;
  setToken(location.hash.slice('#token='.length));
  history.replaceState(null, '', `${location.pathname}#/`);
}

export class ApiError extends Error {
  /** A status of 0 means that no answer came. */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

function queryOf(parameters = {}) {
  const query = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value)).toString();
  return query && `?${query}`;
}

/** Keeps the digits of an integer that a double would round, where the browser can. */
const exactIntegers = (_, value, context) =>
  Number.isInteger(value) && !Number.isSafeInteger(value) && context ? JSON.rawJSON(context.source) : value;

async function request(method, path, parameters) {
  const token = (localStorage.getItem(tokenKey) ?? '').replace(/[^!-~]/g, '?');
  let response, body;
  try {
    response = await fetch(`api/${path}${queryOf(parameters)}`, {
      method,
      headers: {Authorization: `Bearer ${token}`},
      signal: AbortSignal.timeout(40_000),
    });
    body = JSON.parse(await response.text(), exactIntegers);
  } catch (error) {
    throw new ApiError(0, error.message);
  }
  if (!response.ok) throw new ApiError(response.status, body.error);
  return body;
}

export const get = (path, parameters) => request('GET', path, parameters);
export const post = (path, parameters) => request('POST', path, parameters);
export const hasToken = () => localStorage.getItem(tokenKey) !== null;

/** The same as get(), for "jobs" or "timeline": asks again a few times while the server's search is cut short. */
export async function search(path, parameters, limit) {
  const page = await get(path, {...parameters, limit});
  for (let calls = 1; calls < 10 && page.next && !page.jobs.length; calls++) {
    Object.assign(page, await get(path, {...parameters, after: page.next, limit}));
  }
  return {...page, cutShort: Boolean(page.next) && page.jobs.length < limit};
}

/** The address of a view holds all its state, so that it can be shared. */
export const addressOf = (view, parameters) => `#/${view}${queryOf(parameters)}`;

export function currentAddress() {
  const [, view, query] = location.hash.match(/^#?\/?([^?]*)\??(.*)$/);
  return {view, parameters: Object.fromEntries(new URLSearchParams(query))};
}

export function addressWith(changes) {
  const {view, parameters} = currentAddress();
  return addressOf(view, {...parameters, ...changes});
}
