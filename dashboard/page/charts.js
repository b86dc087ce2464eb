// Bars over time, and the read-out that follows the pointer or the arrow keys.

import {byId, h, svg, update} from './dom.js';
import {clockTime, dayName} from './format.js';

export function hideReadout() {
  byId('tip').hidden = byId('cursor').hidden = true;
}

function showReadout(element, index, cells, describe) {
  const [tip, cursor, box] = [byId('tip'), byId('cursor'), element.getBoundingClientRect()];
  element.index = Math.min(Math.max(index, 0), cells - 1);
  const [title, ...lines] = describe(element.index).filter(Boolean);
  update(tip, h('strong', title), lines.map(text => h('div', text)));
  tip.hidden = cursor.hidden = false;
  const [width, left] = [box.width / cells, box.left + (box.width * element.index) / cells];
  cursor.style.cssText = `left:${left}px;top:${box.top}px;width:${width}px;height:${box.height}px`;
  const tipLeft = Math.min(Math.max(left - tip.offsetWidth / 2, 8), innerWidth - tip.offsetWidth - 24);
  tip.style.cssText = `left:${tipLeft}px;top:${Math.max(box.top - tip.offsetHeight - 6, 8)}px`;
}

/** The attributes of an element that is `cells` wide. `describe` gives a cell's title and lines. */
export function readout(label, cells, describe, first = cells - 1) {
  return {
    tabindex: 0,
    role: 'img',
    'aria-label': `${label}. The arrow keys read it out.`,
    onpointermove({currentTarget: element, clientX}) {
      const box = element.getBoundingClientRect();
      showReadout(element, Math.floor(((clientX - box.left) / box.width) * cells), cells, describe);
    },
    onkeydown(event) {
      const move = {ArrowLeft: -1, ArrowRight: 1, Home: -cells, End: cells}[event.key];
      if (!move || event.altKey) return;
      event.preventDefault();
      showReadout(event.currentTarget, (event.currentTarget.index ?? first) + move, cells, describe);
    },
    onpointerleave: hideReadout,
    onblur: hideReadout,
  };
}

/** Each series is [class, index => [bottom, top] as shares of the height, or nothing]; later ones lie on top. */
export function bars(cells, series, gap = 0.2) {
  const outline = extent => Array.from({length: cells}, (_, index) => {
    const [bottom, top] = extent(index) || [0, 0];
    return top > bottom ? `M${index + gap / 2} ${1 - top}h${1 - gap}V${1 - bottom}h${gap - 1}z` : '';
  }).join('');
  return svg('svg.bars', {viewBox: `0 0 ${cells} 1`, preserveAspectRatio: 'none', 'aria-hidden': 'true'},
             series.map(([kind, extent]) => svg(`path.${kind}`, {d: outline(extent)})));
}

/** Times from `from` to `to` (in milliseconds), and where each lies. */
export class Span {
  constructor(from, stepSeconds, cells) {
    this.step = stepSeconds * 1000;
    this.from = Date.parse(from);
    this.to = this.from + this.step * cells;
  }

  percent(time) {
    return `${Math.min(Math.max((new Date(time) - this.from) / (this.to - this.from), 0), 1) * 100}%`;
  }

  /** The round times of the viewer's clock, `minutes` apart. */
  ticks(minutes) {
    const times = [];
    for (let time = this.from; time < this.to; time += this.step) {
      const date = new Date(time);
      if ((date.getHours() * 60 + date.getMinutes()) % minutes === 0) times.push(time);
    }
    return times;
  }

  /** Narrow screens show only every second label, or every fourth. */
  axis(minutes) {
    const [second, fourth] = [this.ticks(minutes * 2), this.ticks(minutes * 4)];
    return h('div.axis', {'aria-hidden': 'true'}, this.ticks(minutes).map(time =>
      h(`span${second.includes(time) ? '.second' : ''}${fourth.includes(time) ? '.fourth' : ''}`,
        {style: `left:${this.percent(time)}`},
        clockTime(time) === '00:00' ? h('b', dayName(time)) : clockTime(time))));
  }

  cellTitle(index) {
    const start = this.from + index * this.step;
    return `${dayName(start)}, ${clockTime(start)} to ${clockTime(start + this.step)}`;
  }

  /** Whether the history says nothing of a cell. */
  isUnknown(index, historyStart) {
    return !historyStart || this.from + (index + 1) * this.step <= Date.parse(historyStart);
  }

  /** Hatches the time before `until`. */
  hatching(until) {
    return new Date(until) > this.from && h('div.unknown', {style: `width:${this.percent(until)}`});
  }
}

export const legend = (...entries) => h('span.legend', entries.map(([kind, text]) => h('span', h(`i.${kind}`), text)));
