// The frame: which view is shown, keeping it fresh, signing in, and what to say when there is no answer.

import {addressOf, currentAddress, get, hasToken, setToken, takeTokenFromAddress} from './api.js';
import {hideReadout} from './charts.js';
import {byId, h, svg, update} from './dom.js';
import {failed} from './failed.js';
import {dateTime, now, number, sentence, setNow} from './format.js';
import {job} from './job.js';
import {jobs} from './jobs.js';
import {overview} from './overview.js';
import {timeline} from './timeline.js';
import {empty, line, notice} from './widgets.js';

const views = new Map(Object.entries({'': overview, timeline, jobs, job, failed}));
const tabs = [['', 'Overview'], ['timeline', 'Timeline'], ['jobs', 'Jobs'], ['failed', 'Failed']];
const refreshMilliseconds = 2000;
const themeKey = 'tickwork.theme';

let status = null;
/** The address that is on the screen, and when its figures were read. */
let shown = {};
let timer;
let latestLoad = 0;

function applyTheme() {
  const system = matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light';
  document.documentElement.dataset.theme = localStorage.getItem(themeKey) ?? system;
}

function switchTheme() {
  const wanted = document.documentElement.dataset.theme === 'dark' ? 'light' : 'dark';
  localStorage.removeItem(themeKey);
  applyTheme();
  if (document.documentElement.dataset.theme !== wanted) localStorage.setItem(themeKey, wanted);
  applyTheme();
}

function signInWith(token) {
  setToken(token);
  load();
}

function iconButton(label, onclick, outline) {
  return h('button.icon', {key: label, type: 'button', title: label, 'aria-label': label, onclick},
           svg('svg', {viewBox: '0 0 16 16', 'aria-hidden': 'true'}, svg('path', {d: outline})));
}

function drawBar(isLive) {
  const {view} = currentAddress();
  const tab = ([name, label]) =>
    h('a', {href: addressOf(name), 'aria-current': name === (view === 'job' ? 'jobs' : view) && 'page'}, label,
      name === 'failed' && status?.failed_firings > 0 && h('span.count', number(status.failed_firings)));
  update(byId('bar'), h('div',
    h('a.brand', {href: addressOf('')}, h('img', {src: 'icon.svg', alt: ''}), 'Tickwork'),
    h('nav', {'aria-label': 'Views'}, tabs.map(tab)),
    h('div.tools',
      status && h(`span.outcome.${isLive ? 'good' : 'bad'}.store`, line(status.store)),
      status && !status.writable && h('span.badge.plain', 'Read-only'),
      iconButton('Switch between light and dark', switchTheme, 'M13.5 9.5A6 6 0 0 1 6.5 2.5a6 6 0 1 0 7 7z'),
      status && iconButton('Sign out', () => signInWith(null), 'M6.5 2.5h-4v11h4M10.5 5l3 3-3 3M13.5 8h-7'))));
}

function signIn() {
  const onsubmit = event => {
    event.preventDefault();
    signInWith(event.target.elements.token.value.trim().split('#token=').pop());
  };
  return {
    title: 'Sign in',
    content: h('form.card.sign-in', {onsubmit}, h('h1', 'Sign in'),
      h('p', 'Enter the token: the value of ', h('code', 'TICKWORK_TOKEN'), ', or the link that was printed at start.'),
      hasToken() && h('p.error', {role: 'alert'}, 'That token is not right. A random one changes at each start.'),
      h('input', {name: 'token', type: 'password', 'aria-label': 'Token', placeholder: 'Token', required: true, autocomplete: 'off'}),
      h('button.solid', 'Sign in')),
  };
}

function show({title, content}) {
  document.title = `${title} · Tickwork`;
  const {view, parameters} = currentAddress();
  const place = `${view} ${parameters.name} ${view === 'job' && parameters.group}`;
  if (place !== shown.place) {
    update(byId('view'));
    hideReadout();
    if (shown.place) byId('view').focus({preventScroll: true});
  }
  if (place !== shown.place || (view !== 'job' && parameters.after !== shown.after)) scrollTo(0, 0);
  update(byId('view'), content);
  shown = {address: location.hash, place, after: parameters.after, time: now()};
}

function showOutage(error) {
  const isStale = shown.address === location.hash;
  if (!isStale) {
    update(byId('view'));
    shown = {};
  }
  const title = {0: 'The dashboard does not answer', 503: 'The store is unreachable'}[error.status] ?? 'This view cannot be shown';
  update(byId('outage'), notice('bad', title,
    error.status === 0 ? 'Its program may have stopped.' : sentence(error.message),
    `${isStale ? `What you see is from ${dateTime(shown.time)}. ` : ''}This page keeps trying.`));
}

async function render() {
  const {view, parameters} = currentAddress();
  status = await get('status');
  setNow(status.now);
  return views.get(view)?.(parameters, status) ?? {title: 'Not found', content: empty('There is no such view')};
}

async function load() {
  clearTimeout(timer);
  takeTokenFromAddress();
  const [thisLoad, address, start] = [++latestLoad, location.hash, performance.now()];
  const result = await render().catch(error => error);
  if (thisLoad !== latestLoad) return;
  if (address !== location.hash) return load();

  const isLive = !(result instanceof Error);
  const isOutage = !isLive && ![400, 401].includes(result.status);
  if (result.status === 401) status = null;
  if (isOutage) showOutage(result);
  else update(byId('outage'));
  if (isLive) show(result);
  if (result.status === 400) show({title: 'Bad link', content: notice('warn', 'This link is not right', sentence(result.message))});
  if (result.status === 401) {
    show(signIn());
    document.querySelector('.sign-in input').focus();
  }
  document.body.classList.toggle('stale', isOutage);
  drawBar(!isOutage);
  // A slow store is asked less often, and a hidden page asks nothing.
  if (status || isOutage) {
    timer = setTimeout(() => document.hidden || load(), Math.max(refreshMilliseconds, Math.min(5 * (performance.now() - start), 15_000)));
  }
}

function onKey(event) {
  if (event.key === 'Escape') hideReadout();
  if (event.key !== '/' || event.target.matches('input') || event.ctrlKey || event.metaKey || byId('dialog').open) return;
  event.preventDefault();
  const field = document.querySelector('input.search');
  if (field) field.focus();
  else location.hash = addressOf('jobs');
}

applyTheme();
matchMedia('(prefers-color-scheme: dark)').addEventListener('change', applyTheme);
addEventListener('hashchange', load);
addEventListener('refresh', load);
addEventListener('keydown', onKey);
addEventListener('scroll', hideReadout);
document.addEventListener('visibilitychange', () => document.hidden || load());
byId('skip').onclick = () => byId('view').focus();
drawBar(true);
load();
