// Firings that failed for good, and requests that were set aside.

import {get} from './api.js';
import {h} from './dom.js';
import {count, duration, number, secondsBetween} from './format.js';
import {actionButton, ago, at, badge, block, card, empty, jobLink, pager, runDetails, table, unreadable} from './widgets.js';

const retryButton = run => actionButton('Retry', 'firing/retry', {fire_id: run.fire_id}, `${run.job} will run again`);

function rejections(page, total) {
  const details = request => request.text !== undefined && h('details', h('summary', 'The request'), block('Text', request.text));
  return card('Rejected requests', `${count(total, 'request')} in the inbox could not be scheduled`,
    table([['Error', request => h('bdi', request.error), 'prose'], ['When', request => ago(request.time), 'end']],
          page.rejected, request => request.time, details),
    pager(page.next, 'Next', 'rejected_after'));
}

export async function failed({after, rejected_after: rejectedAfter}, status) {
  const [page, rejected] = await Promise.all([
    get('failed', {after, limit: 25}),
    status.rejected_requests > 0 && get('rejected', {after: rejectedAfter, limit: 10}),
  ]);
  const columns = [
    ['Job', run => jobLink(run.job, run.group), 'main'],
    ['Outcome', run => badge(run.outcome)],
    ['Was due', run => at(run.scheduled_time), 'quiet'],
    ['Attempts', run => number(run.attempt), 'quiet'],
    ['Took', run => duration(secondsBetween(run.start_time, run.end_time)), 'quiet'],
    ['Ended', run => ago(run.end_time), 'end'],
    status.writable && ['', retryButton, 'actions'],
  ];
  return {
    title: 'Failed runs',
    content: [
      h('div.heading', h('h1', 'Failed runs'),
        h('span.faint', status.failed_firings > 0 && `${count(status.failed_firings, 'firing')} with no attempt left, the newest first`)),
      unreadable(page),
      h('section.card', page.failed.length ? table(columns.filter(Boolean), page.failed, run => run.fire_id, runDetails)
        : empty('No failed runs', 'A firing is kept here when its last attempt fails, so that it can be retried.')),
      pager(page.next, 'Older'),
      rejected && rejections(rejected, status.rejected_requests),
    ],
  };
}
