// One job: its triggers, why each is not firing now, and its history.

import {addressOf, get} from './api.js';
import {h} from './dom.js';
import {count, dateTime, duration, number, secondsBetween, sentence, viewerZone, words} from './format.js';
import {
  actionButton, ago, at, badge, block, card, choices, confirmed, empty, groupTag, interruptButton, json, keyOf, line,
  nothing, notice, pager, pauseButton, runButton, runDetails, table, toneOf, unreadable,
} from './widgets.js';

const calmReasons = ['not_due', 'due', 'running', 'finished', 'excluded'];
const isoTime = /(\d{4}-\d\d-\d\dT[\d:.]+Z)/;

function explanation({reason, text}) {
  const parts = text.split(isoTime).map((part, index) => (index % 2 && Date.parse(part) ? at(part) : part));
  return h(`p.why${calmReasons.includes(reason) ? '' : '.warn'}`, h('b', words(reason)), h('span', parts));
}

function inZone(time, zone) {
  try {
    return dateTime(time, zone);
  } catch {
    return 'This browser does not know the zone';
  }
}

function nextTimes({next_times: times, zone}) {
  return times?.length > 0 && table([
    zone && zone !== viewerZone && [`Its time (${zone})`, time => inZone(time, zone)],
    [zone === viewerZone ? `Its time and yours (${zone})` : `Your time (${viewerZone})`, at],
    ['Due', ago, 'end'],
  ].filter(Boolean), times, time => time);
}

function triggerSection(trigger, job, status) {
  const {name, group, rules} = trigger;
  const notes = [
    (name !== job.name || group !== job.group) && h('span.job', line(name), groupTag(group)),
    rules.schedule.expression && h('code', rules.schedule.expression),
    trigger.description && h('bdi', trigger.description),
    h('span', count(trigger.runs, 'firing')),
    rules.priority !== undefined && h('span', `Priority ${rules.priority}`),
    rules.misfire_policy && h('span', `If missed: ${words(rules.misfire_policy).toLowerCase()}`),
  ];
  const canPause = status.writable && job.trigger_count > 1 && trigger.state !== 'complete';
  return h('article.trigger', {key: keyOf(name, group)},
    h('header', h('h3', trigger.schedule), badge(trigger.state),
      canPause && pauseButton('trigger', {name, group}, trigger.state === 'paused')),
    h('p.notes', notes),
    trigger.explanation && explanation(trigger.explanation),
    trigger.error && h('p.why.warn', sentence(trigger.error)),
    trigger.data && Object.keys(trigger.data).length > 0 && block('Data', json(trigger.data)),
    nextTimes(trigger));
}

function facts(job) {
  const {rules, last_run: last} = job;
  const isAlone = rules.non_concurrent || rules.saves_data || rules.if_running;
  const ifRunning = {skip: 'is skipped', stop_previous: 'stops the one before'}[rules.if_running] ?? 'waits';
  const followUp = ({job: name, group = 'DEFAULT', on = 'success'}) =>
    h('div', h('a', {href: addressOf('job', {name, group})}, h('bdi', name)), on === 'either' ? ', always' : `, on ${on}`);
  const entries = [
    ['Type', h('a', {href: addressOf('jobs', {type: job.type})}, h('bdi', job.type))],
    ['Group', h('a', {href: addressOf('jobs', {group: job.group})}, h('bdi', job.group))],
    ['Last run', last ? h(`span.outcome.${toneOf(last.outcome)}`, `${words(last.outcome)} `, ago(last.end_time)) : nothing()],
    ['Overlap', isAlone ? `Never: the next run ${ifRunning}` : 'Runs may overlap'],
    ['After a crash', rules.at_most_once ? 'Not run again' : 'Run again'],
    rules.retry && ['Attempts', `Up to ${rules.retry.attempts ?? 5}`],
    rules.timeout && ['Time-out', duration(rules.timeout / 1e6)],
    rules.limit && ['Limit', h('bdi', rules.limit)],
    rules.follow_ups && ['Followed by', rules.follow_ups.map(followUp)],
    job.declared_by && ['Declared by', h('bdi', job.declared_by)],
    !job.data && ['Data', h('span.faint', 'Hidden by this dashboard')],
  ];
  return [
    h('dl', entries.filter(Boolean).map(([term, value]) => [h('dt', term), h('dd', value)])),
    job.data && block('Data', json(job.data)),
    job.data && rules.saves_data && block('Saved by its runs', json(job.saved_data)),
  ];
}

function history({runs, next}, outcome = '') {
  const took = run => secondsBetween(run.start_time, run.end_time);
  const longest = Math.max(...runs.map(took), 0.001);
  const options = [['All', {outcome: ''}], ...['succeeded', 'failed', 'timed_out'].map(name => [words(name), {outcome: name}])];
  const columns = [
    ['Started', run => at(run.start_time), 'lead'],
    ['Outcome', run => [badge(run.outcome), run.retry_time && h('span.faint', ' then retried')]],
    ['Attempt', run => number(run.attempt), 'quiet'],
    ['Late by', run => (run.attempt === 1 ? duration(secondsBetween(run.scheduled_time, run.start_time)) : nothing()), 'quiet'],
    ['Took', run => h('span.load', h('span.meter', h('i', {style: `width:${(100 * took(run)) / longest}%`})), duration(took(run)))],
    ['Node', run => line(run.node), 'text'],
  ];
  return [
    card('History', choices('Outcome', options, choice => choice.outcome === outcome),
         runs.length ? table(columns, runs, run => json(run.id), runDetails) : empty(`No ${outcome && 'such '}run is in the history`)),
    pager(next, 'Older'),
  ];
}

function buttons(job) {
  const key = {name: job.name, group: job.group};
  const ask = () => confirmed(['Delete ', h('bdi', job.name), '?'], [
    'Its triggers and owed runs go with it, and its history stays. This cannot be undone here.',
    job.declared_by && ' A program declares this job, and will put it back when it next starts.',
  ], 'Delete');
  return h('div.buttons',
    runButton(key, '.solid'),
    pauseButton('job', key, job.paused || job.state === 'paused'),
    job.state === 'running' && interruptButton('job/interrupt', key),
    actionButton('Delete', 'job/delete', key, `Deleted ${job.name}`, {kind: '.danger', ask, then: () => (location.hash = addressOf('jobs'))}));
}

export async function job({name, group = 'DEFAULT', outcome, after, triggers_after: triggersAfter}, status) {
  const [found, page, runs] = await Promise.all([
    get('job', {name, group}).catch(error => (error.status === 404 ? null : Promise.reject(error))),
    get('triggers', {name, group, after: triggersAfter, limit: 5}),
    get('runs', {name, group, outcome, after, limit: 20}),
  ]);
  const heading = h('div.heading', h('h1', h('bdi', name)), groupTag(group), found && badge(found.state),
                    found && status.writable && buttons(found));
  const gone = notice('plain', 'This job is not in the store', 'It has finished or was deleted, or there never was one of this name.');
  const hasMore = found?.trigger_count > page.triggers.length;
  return {
    title: name,
    content: [
      heading,
      found?.description && h('p.description', h('bdi', found.description)),
      unreadable(page),
      !found ? gone : h('div.pair.uneven',
        card('Schedule', found.trigger_count > 1 && count(found.trigger_count, 'trigger'),
             page.triggers.length ? page.triggers.map(trigger => triggerSection(trigger, found, status))
                                  : empty('It has no trigger', 'It runs only when asked to, or after another job.'),
             hasMore && pager(page.next, 'Next', 'triggers_after')),
        card('Details', null, facts(found))),
      history(runs, outcome),
    ],
  };
}
