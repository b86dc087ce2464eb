// Is the schedule healthy, what runs now, and what runs next?

import {addressOf, get} from './api.js';
import {Span, bars, legend, readout} from './charts.js';
import {h} from './dom.js';
import {count, dateTime, duration, now, number, secondsBetween, sentence} from './format.js';
import {ago, at, badge, card, choices, empty, interruptButton, jobLink, keyOf, line, notice, table} from './widgets.js';

const periods = {
  '1h': {label: 'last hour', step: '1m', steps: 60, tickMinutes: 10},
  '6h': {label: 'last 6 hours', step: '5m', steps: 72, tickMinutes: 60},
  '24h': {label: 'last 24 hours', step: '15m', steps: 96, tickMinutes: 180},
};
const rows = 6;
const backlogCountLimit = 100_000;
const activeNodes = status => status.nodes.filter(node => node.alive && !node.standby);
const sum = (items, field) => items.reduce((total, item) => total + item[field], 0);

function verdict(status, failing) {
  const nodes = activeNodes(status).length;
  const cautions = [
    status.all_paused && 'Everything is paused, except what has been resumed since.',
    nodes === 0 && status.jobs > 0 && 'No scheduler is running on this store, so nothing will start.',
  ].filter(Boolean);
  if (!status.health.ok) {
    return notice('bad', 'The schedule needs attention', status.health.problems.map(text => `${sentence(text)}.`), cautions);
  }
  if (cautions.length) return notice('warn', 'Nothing is being started', cautions);
  if (status.jobs === 0) {
    return notice('plain', 'This store is empty', 'It holds no jobs. Those that a program schedules will appear here by themselves.');
  }
  const summary = `${count(status.jobs, 'job')} and ${count(status.triggers, 'trigger')}, on ${count(nodes, 'node')}.`;
  if (failing.jobs.length === 0) return notice('good', 'The schedule is healthy', summary);
  const jobs = `${failing.next ? 'at least ' : ''}${count(failing.jobs.length, 'job')}`;
  return notice('warn', `The schedule is on time, but ${jobs} failed last time`,
                h('span.list', failing.jobs.map(job => jobLink(job.name, job.group)),
                  failing.next && h('a', {href: addressOf('jobs', {failing: 'true'})}, 'See all')));
}

function tiles(status, total, period) {
  const tile = (label, value, note, href, isBad) =>
    h(`${href ? 'a' : 'div'}.tile${isBad ? '.bad' : ''}`, {href}, h('span', label), h('strong', value), h('small', note));
  const backlog = sum(status.backlog, 'count');
  const isCapped = status.backlog.some(type => type.count >= backlogCountLimit);
  const hasStarts = total.mean_lateness_seconds !== null;
  const share = total.runs ? `${Number(((100 * total.failures) / total.runs).toPrecision(2))}% of runs` : period.label;
  return h('div.tiles',
    tile('Runs', number(total.runs), period.label, addressOf('timeline')),
    tile('Failures', number(total.failures), share, addressOf('failed'), total.failures > 0),
    tile('Mean lateness', hasStarts ? duration(total.mean_lateness_seconds) : '—',
         hasStarts ? `at worst ${duration(total.max_lateness_seconds)}` : 'no runs'),
    tile('Backlog', number(backlog) + (isCapped ? '+' : ''),
         backlog ? `waiting ${duration(status.lateness_seconds)}` : 'nothing waits', addressOf('jobs', {state: 'late'})),
    tile('Running', number(sum(status.nodes, 'claimed')), `on ${count(sum(activeNodes(status), 'threads'), 'thread')}`,
         addressOf('jobs', {state: 'running'})),
    tile('Jobs', number(status.jobs), count(status.triggers, 'trigger'), addressOf('jobs')));
}

/** The least round number that is at least `value`, and whose half is whole. */
function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(Math.max(value, 1)));
  return [1, 1.2, 1.6, 2, 3, 4, 6, 8, 10].map(factor => Math.round(factor * power)).find(top => top >= value && top % 2 === 0);
}

function roundUpSeconds(seconds) {
  const unit = [86400, 3600, 60, 1].find(size => seconds > size) ?? 0.001;
  return roundUp(seconds / unit) * unit;
}

/** Each series is [class, field]. */
function chart(label, activity, period, top, format, series, describe) {
  const {steps, history_start: historyStart} = activity;
  const span = new Span(activity.from, activity.step_seconds, steps.length);
  const height = field => index => steps[index][field] > 0 && [0, Math.max(steps[index][field] / top, 0.015)];
  const lines = index => [span.cellTitle(index), ...(span.isUnknown(index, historyStart) ? ['No history'] : describe(steps[index]))];
  return h('div.chart',
    h('div.scale', {'aria-hidden': 'true'}, h('span', format(top)), h('span', format(top / 2)), h('span', '0')),
    h('div.plot', readout(label, steps.length, lines), span.hatching(historyStart ?? span.to),
      bars(steps.length, series.map(([kind, field]) => [kind, height(field)]))),
    span.axis(period.tickMinutes));
}

function charts(activity, period) {
  const most = field => Math.max(...activity.steps.map(step => step[field] ?? 0));
  const lateness = step => (step.mean_lateness_seconds === null ? ['No runs']
    : [`Mean ${duration(step.mean_lateness_seconds)}`, `Worst ${duration(step.max_lateness_seconds)}`]);
  return h('div.pair', {key: 'charts'},
    card('Runs and failures', legend(['ran', 'Runs'], ['failed', 'Failures']),
         chart('Runs and failures over time', activity, period, roundUp(most('runs')), number,
               [['ran', 'runs'], ['failed', 'failures']],
               step => [count(step.runs, 'run'), step.failures > 0 && count(step.failures, 'failure')])),
    card('Lateness', legend(['busy', 'Mean'], ['planned', 'Worst']),
         chart('Lateness over time', activity, period, roundUpSeconds(most('max_lateness_seconds')), duration,
               [['planned', 'max_lateness_seconds'], ['busy', 'mean_lateness_seconds']], lateness)));
}

function upNext(upcoming) {
  return card('Up next', h('a', {href: addressOf('timeline')}, 'Timeline'),
    upcoming.length === 0 ? empty('Nothing is due within a year') : table([
      ['Job', run => h('span.job', jobLink(run.job, run.group), run.retry && badge('retrying')), 'main'],
      ['Time', run => at(run.time), 'quiet'],
      ['Due', run => ago(run.time), 'end'],
    ], upcoming, run => keyOf(run.trigger, run.trigger_group) + run.retry));
}

function runningNow({running, next}, status) {
  return card('Running now', next && h('a', {href: addressOf('jobs', {state: 'running'})}, 'See all'),
    running.length === 0 ? empty('Nothing is running') : table([
      ['Job', run => jobLink(run.job, run.group), 'main'],
      ['Attempt', run => run.attempt, 'quiet'],
      ['For', run => duration(Math.round(secondsBetween(run.start_time, now())) || 1), 'end'],
      status.writable && ['', run => interruptButton('firing/interrupt', {fire_id: run.fire_id}), 'actions'],
    ].filter(Boolean), running, run => run.fire_id));
}

function latestFailures(failed) {
  return card('Latest failures', h('a', {href: addressOf('failed')}, 'See all'), table([
    ['Job', run => jobLink(run.job, run.group), 'main.short'],
    ['Error', run => line(run.error ?? run.outcome), 'text.long'],
    ['Ended', run => ago(run.end_time), 'end'],
  ], failed, run => run.fire_id));
}

function backlogCard(backlog) {
  return card('Backlog', 'Due, and not yet claimed', table([
    ['Job type', item => h('a', {href: addressOf('jobs', {type: item.type})}, line(item.type)), 'main'],
    ['Waiting', item => number(item.count) + (item.count >= backlogCountLimit ? '+' : ''), 'end'],
    ['Oldest', item => ago(item.oldest), 'end'],
  ], backlog, item => item.type));
}

function nodesCard(nodes) {
  const load = node => h('span.load', h('span.meter', h('i', {style: `width:${Math.min(node.claimed / node.threads, 1) * 100}%`})),
                         `${node.claimed} of ${node.threads}`);
  return card('Nodes', null, nodes.length === 0 ? empty('No scheduler is started on this store') : table([
    ['Node', node => line(node.id), 'main'],
    ['State', node => badge(node.alive ? (node.standby ? 'standby' : 'active') : 'dead')],
    ['Threads in use', load],
    ['Job types', node => line(node.types.join(', ')), 'text'],
    ['Started', node => ago(node.start_time), 'end'],
  ], nodes, node => node.id));
}

export async function overview({period: name}, status) {
  const period = Object.hasOwn(periods, name) ? periods[name] : periods['24h'];
  const [activity, {upcoming}, running, failing, {failed}] = await Promise.all([
    get('activity', {step: period.step, steps: period.steps}),
    get('upcoming', {limit: rows}),
    get('running', {limit: rows}),
    get('jobs', {failing: 'true', limit: rows}),
    get('failed', {limit: 2}),
  ]);
  const start = activity.history_start;
  const isShort = start && new Date(start) > new Date(activity.from);
  return {
    title: 'Overview',
    content: [
      h('div.heading', h('h1', 'Overview'), h('span.faint', isShort && `The history starts ${dateTime(start)}`),
        choices('Period', Object.keys(periods).map(key => [key, {period: key}]), choice => periods[choice.period] === period)),
      verdict(status, failing),
      tiles(status, activity.total, isShort ? {label: `in ${duration(Math.ceil(secondsBetween(start, now())))} of history`} : period),
      charts(activity, period),
      h('div.pair', {key: 'lists'}, upNext(upcoming),
        h('div.stack', runningNow(running, status), failed.length > 0 && latestFailures(failed))),
      status.backlog.length > 0 && backlogCard(status.backlog),
      nodesCard(status.nodes),
    ],
  };
}
