// Choosing jobs, for the list and the timeline alike.

import {addressOf, addressWith, currentAddress} from './api.js';
import {h} from './dom.js';
import {words} from './format.js';
import {choices, empty, refresh} from './widgets.js';

const states = ['running', 'late', 'retrying', 'blocked', 'paused', 'scheduled', 'idle'];
let typingTimer;

export const filtersIn = ({search, group, type, state, failing, after}) => ({search, group, type, state, failing, after});

function field(name, label, parameters) {
  const oninput = ({target}) => {
    history.replaceState(null, '', addressWith({[name]: target.value, after: ''}));
    clearTimeout(typingTimer);
    typingTimer = setTimeout(refresh, 150);
  };
  return h(`input.${name}`, {type: 'search', 'aria-label': label, placeholder: label, value: parameters[name] ?? '',
                             autocapitalize: 'off', spellcheck: 'false', maxlength: 1000, oninput});
}

export function filterBar(parameters) {
  const options = [
    ['All', {state: '', failing: ''}],
    ['Failing', {state: '', failing: 'true'}],
    ...states.map(state => [words(state), {state, failing: ''}]),
  ];
  return h('div.filters', {key: 'filters', role: 'search'},
           field('search', 'Search names', parameters), field('group', 'Group', parameters), field('type', 'Type', parameters),
           choices('State', options, ({state, failing}) => state === (parameters.state ?? '') && failing === (parameters.failing ?? '')));
}

/** What to show in place of a page with no jobs. */
export function noJobs(page, status) {
  if (status.jobs === 0) return empty('This store is empty', 'Jobs that a program schedules will appear here by themselves.');
  if (page.next) return empty('No match so far', 'There are more jobs to look through.');
  return empty('No job matches', 'Names are matched in the same case, and a group or type in full. ',
               h('a', {href: addressOf(currentAddress().view)}, 'Show all jobs'));
}

export const nextLabel = page => (page.cutShort ? 'Search further' : 'Next');
