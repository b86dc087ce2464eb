// The pieces that several views share.

import {addressOf, addressWith, currentAddress, post} from './api.js';
import {byId, h, update} from './dom.js';
import {dateTime, relative, sentence, words} from './format.js';

export const isFailure = outcome => ['failed', 'timed_out', 'interrupted', 'abandoned'].includes(outcome);
export const keyOf = (name, group) => JSON.stringify([group, name]);
export const refresh = () => dispatchEvent(new Event('refresh'));

const tones = {
  succeeded: 'good', active: 'good', scheduled: 'good', normal: 'good', running: 'busy',
  paused: 'warn', retrying: 'warn', blocked: 'warn', standby: 'warn', late: 'bad', dead: 'bad',
};
export const toneOf = state => (isFailure(state) ? 'bad' : (tones[state] ?? 'plain'));
export const badge = state => h(`span.badge.${toneOf(state)}`, words(state === 'normal' ? 'scheduled' : state));

export const ago = time => h('time', {datetime: time, title: dateTime(time)}, relative(time));
export const at = time => h('time', {datetime: time, title: `${time}, ${relative(time)}`}, dateTime(time));
export const nothing = () => h('span.faint', '—');

/** A user's text on one line, kept from turning its neighbours' direction. */
export const line = text => h('bdi.line', {title: text}, text);

export const groupTag = group => group !== 'DEFAULT' && h('bdi.tag', {title: `Group ${group}`}, group);

export function jobLink(name, group) {
  const href = addressOf('job', {name, group: group === 'DEFAULT' ? '' : group});
  return h('span.job', h('a', {href}, line(name)), groupTag(group));
}

export function card(title, aside, ...content) {
  return h('section.card', {key: title}, h('header', h('h2', title), h('div.aside', aside)), content);
}

export const empty = (title, ...detail) => h('div.empty', h('strong', title), detail.length > 0 && h('p', detail));

export function notice(tone, title, ...detail) {
  return h(`div.notice.${tone}`, h('span.sign', {'aria-hidden': 'true'}, tone === 'good' ? '✓' : tone === 'plain' ? 'i' : '!'),
           h('div', h('strong', title), detail.flat().map(text => text && h('p', text))));
}

export const unreadable = page =>
  page.unreadable.length > 0 && notice('warn', 'Some records cannot be read', page.unreadable.map(sentence));

/** Each column is [title, item => content, class]. `below` may give an item a second row. */
export function table(columns, items, key, below = () => null) {
  const kind = column => (column[2] ? `.${column[2]}` : '');
  const rows = item => {
    const more = below(item);
    return h('tbody', {key: key(item)},
             h('tr', columns.map(column => h(`td${kind(column)}`, {'data-label': column[0]}, column[1](item)))),
             more && h('tr.below', h('td', {colspan: columns.length}, more)));
  };
  return h('table', h('thead', h('tr', columns.map(column => h(`th${kind(column)}`, {scope: 'col'}, column[0])))),
           items.map(rows));
}

/** Links of which one is current. Each choice is [label, the parameters that it sets]. */
export function choices(label, options, isCurrent) {
  return h('nav.choices', {'aria-label': label}, options.map(([text, changes]) =>
    h('a', {href: addressWith({...changes, after: ''}), 'aria-current': isCurrent(changes) && 'true'}, text)));
}

const earlierPages = new Map();

/** `parameter` is where the address keeps this listing's place. */
export function pager(next, nextLabel = 'Next', parameter = 'after') {
  const place = currentAddress().parameters[parameter];
  if (!next && !place) return null;
  const addressAt = cursor => addressWith({[parameter]: cursor});
  if (next) earlierPages.set(addressAt(next), addressAt(place));
  const link = (text, href) => h('a.button', {key: text, href, 'aria-disabled': !href && 'true'}, text);
  return h('nav.pager', {'aria-label': 'Pages'},
           link('First', place && addressAt('')),
           link('Previous', place && earlierPages.get(addressAt(place))),
           link(nextLabel, next && addressAt(next)));
}

export const block = (title, text) => h('figure.block', h('figcaption', title), h('pre', {tabindex: 0}, text));
export const json = value => JSON.stringify(value, null, 2);

/** A run's error, output, result and data, folded to their first line. */
export function runDetails(run) {
  const isCommand = typeof run.result?.output === 'string';
  const {output, exit_status: exitStatus, ...others} = isCommand ? run.result : {};
  const result = isCommand ? (Object.keys(others).length ? others : undefined) : run.result;
  const gist = run.error || output?.trim() || JSON.stringify(result) || (run.data && 'Data');
  if (!gist) return null;
  return h('details', h(`summary${run.error ? '.error' : ''}`, h('bdi.line', gist.split('\n', 1)[0].slice(0, 300))),
           run.error && block('Error', run.error),
           output && block('Output', output),
           result !== undefined && block('Result', json(result)),
           run.data && Object.keys(run.data).length > 0 && block('Data', json(run.data)),
           h('p.faint', exitStatus != null && `Exit status ${exitStatus} · `,
             `Firing ${run.fire_id}, attempt ${run.attempt}, on `, h('bdi', run.node)));
}

let toastTimer;

function toast(tone, text) {
  update(byId('toast'), h(`p.${tone}`, text));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => update(byId('toast')), tone === 'bad' ? 10_000 : 4000);
}

/** Resolves to whether the user agreed. Escape, and the button that has the focus, say no. */
export function confirmed(title, text, verb) {
  const dialog = byId('dialog');
  dialog.returnValue = '';
  update(dialog, h('h2', {id: 'dialog-title'}, title), h('p', text),
         h('div.buttons', h('button', {autofocus: true, onclick: () => dialog.close()}, 'Cancel'),
           h('button.danger.solid', {onclick: () => dialog.close('yes')}, verb)));
  dialog.showModal();
  return new Promise(resolve => (dialog.onclose = () => resolve(dialog.returnValue === 'yes')));
}

/** A button that posts to `path`. `done` is what to say then, or makes that from the answer. */
export function actionButton(label, path, parameters, done, {kind = '', ask, then = refresh} = {}) {
  async function onclick({detail: clicks}) {
    if (clicks > 1 || (ask && !(await ask()))) return;
    try {
      const answer = await post(path, parameters);
      toast('good', typeof done === 'function' ? done(answer) : done);
      then();
    } catch (error) {
      toast('bad', `${label} failed: ${error.message}`);
    }
  }
  return h(`button${kind}`, {key: label.replace('Resume', 'Pause'), type: 'button', onclick}, label);
}

export function pauseButton(what, key, isPaused) {
  return isPaused ? actionButton('Resume', `${what}/resume`, key, `Resumed ${key.name}`)
                  : actionButton('Pause', `${what}/pause`, key, `Paused ${key.name}`);
}

export const runButton = (key, kind) => actionButton('Run now', 'job/run', key, `${key.name} is due now`, {kind});

export const interruptButton = (path, parameters) =>
  actionButton('Interrupt', path, parameters, answer => (answer.interrupted ? 'Asked it to stop' : 'It has already ended'));
