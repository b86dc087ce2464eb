// The last and the next 24 hours, a row for each job.

import {search} from './api.js';
import {Span, bars, legend, readout} from './charts.js';
import {h} from './dom.js';
import {filterBar, filtersIn, nextLabel, noJobs} from './filters.js';
import {count, dateTime, duration, number, secondsBetween, viewerZone} from './format.js';
import {badge, jobLink, keyOf, notice, pager, unreadable} from './widgets.js';

const fields = ['runs', 'failures', 'ongoing', 'planned'];
const tickMinutes = 180;

function historyNotice(page) {
  const start = page.history_start;
  if (!start) return notice('plain', 'The history is empty', 'No run has ended yet, so the last 24 hours show nothing.');
  if (secondsBetween(start, page.now) >= 24 * 3600) return null;
  return notice('plain', `The history reaches back ${duration(Math.ceil(secondsBetween(start, page.now)))}, not 24 hours`,
                `Its oldest run ended ${dateTime(start)}. In the hatched time before that, a gap does not mean that nothing ran.`);
}

function grid(page) {
  const cells = page.jobs[0].runs.length;
  const span = new Span(page.from, page.step_seconds, cells);
  const present = Math.floor((Date.parse(page.now) - span.from) / span.step);

  const gap = innerWidth < 720 ? 0 : 0.2;

  const describe = row => index => {
    const [runs, failures, ongoing, planned] = fields.map(field => row[field][index]);
    const lines = [
      runs > 0 && count(runs, 'run'),
      failures > 0 && count(failures, 'failure'),
      ongoing > 0 && `${number(ongoing)} still running`,
      planned > 0 && `${number(planned)}${planned >= page.most_planned ? ' or more' : ''} due`,
    ].filter(Boolean);
    const quiet = index >= present ? 'Nothing is due' : span.isUnknown(index, page.history_start) ? 'No history' : 'Nothing ran';
    return [span.cellTitle(index), ...(lines.length ? lines : [quiet])];
  };
  const track = (label, row, series) => h('div.track', readout(label, cells, describe(row), present), bars(cells, series, gap));

  // A bar grows with the runs in its quarter of an hour, slowly enough for one run and a thousand to share a scale.
  // `share` is how much of it to paint, from below.
  const height = (runs, share = 1) => {
    const size = Math.min(0.55 + 0.45 * (Math.log(runs) / Math.log(page.most_planned)), 1);
    return runs > 0 && [(1 - size) / 2, (1 - size) / 2 + size * share];
  };
  const jobRow = job => h('div.row', {key: keyOf(job.name, job.group)},
    h('div.name', jobLink(job.name, job.group), !['scheduled', 'idle'].includes(job.state) && badge(job.state)),
    track(`Runs of ${job.name}`, job, [
      ['planned', index => height(job.planned[index])],
      ['busy', index => height(job.ongoing[index])],
      ['ran', index => height(job.runs[index])],
      ['failed', index => job.failures[index] > 0 && height(job.runs[index], Math.max(job.failures[index] / job.runs[index], 0.5))],
    ]));

  // Jobs, and not runs, so that one frequent job does not hide a pile-up of many.
  const jobsWith = (...names) => Array.from({length: cells}, (_, index) =>
    page.jobs.filter(job => names.some(name => job[name][index] > 0)).length);
  const [all, ran, failed] = [jobsWith('runs', 'ongoing', 'planned'), jobsWith('runs', 'ongoing'), jobsWith('failures')];
  const most = Math.max(...all, 1);
  const totalRow = h('div.row.total', h('div.name', h('span', h('b', 'Jobs at once'), h('small', `up to ${Math.max(...all)} of those below`))),
    h('div.track', readout('Jobs at once', cells, index => [span.cellTitle(index), count(all[index], 'job')], present),
      bars(cells, [['planned', all], ['ran', ran], ['failed', failed]].map(([kind, jobs]) => [kind, index => [0, jobs[index] / most]]), gap)));

  return h('div.timeline',
    h('div.backdrop', span.hatching(page.history_start ?? page.now),
      span.ticks(tickMinutes).map(time => h('i', {style: `left:${span.percent(time)}`})),
      h('span.now', {style: `left:${span.percent(page.now)}`}, h('b', 'Now'))),
    span.axis(tickMinutes), totalRow, page.jobs.map(jobRow));
}

export async function timeline(parameters, status) {
  const page = await search('timeline', filtersIn(parameters), 40);
  return {
    title: 'Timeline',
    content: [
      h('div.heading', h('h1', 'Timeline'), h('span.faint', `The last and the next 24 hours, in ${viewerZone} time`),
        legend(['ran', 'Ran'], ['failed', 'Failed'], ['busy', 'Still running'], ['planned', 'Due'])),
      filterBar(parameters),
      page.jobs.length > 0 && historyNotice(page),
      unreadable(page),
      h('section.card', page.jobs.length ? grid(page) : noJobs(page, status)),
      pager(page.next, nextLabel(page)),
    ],
  };
}
