// The list of jobs.

import {search} from './api.js';
import {h} from './dom.js';
import {filterBar, filtersIn, nextLabel, noJobs} from './filters.js';
import {count, words} from './format.js';
import {ago, badge, jobLink, keyOf, line, nothing, pager, pauseButton, runButton, table, toneOf, unreadable} from './widgets.js';

function schedule(job) {
  if (job.schedules.length === 0) return h('span.faint', 'No trigger');
  return h('span.job', line(job.schedules[0]), job.trigger_count > 1 && h('span.tag', `+${job.trigger_count - 1}`));
}

function lastRun({last_run: run}) {
  if (!run) return nothing();
  return h(`span.outcome.${toneOf(run.outcome)}`, run.outcome !== 'succeeded' && `${words(run.outcome)} `, ago(run.end_time));
}

function buttons({name, group, state}) {
  return [runButton({name, group}), pauseButton('job', {name, group}, state === 'paused')];
}

export async function jobs(parameters, status) {
  const page = await search('jobs', filtersIn(parameters), 50);
  const columns = [
    ['Job', job => [jobLink(job.name, job.group), h('small', line([job.type, job.description].filter(Boolean).join(' · ')))], 'main'],
    ['State', job => badge(job.state)],
    ['Schedule', schedule, 'text'],
    ['Last run', lastRun],
    ['Next run', job => (job.next_fire_time ? ago(job.next_fire_time) : nothing())],
    status.writable && ['', buttons, 'actions'],
  ];
  return {
    title: 'Jobs',
    content: [
      h('div.heading', h('h1', 'Jobs'), h('span.faint', `${count(status.jobs, 'job')}, ${count(status.triggers, 'trigger')}`)),
      filterBar(parameters),
      unreadable(page),
      h('section.card', page.jobs.length ? table(columns.filter(Boolean), page.jobs, job => keyOf(job.name, job.group))
                                         : noJobs(page, status)),
      pager(page.next, nextLabel(page)),
    ],
  };
}
