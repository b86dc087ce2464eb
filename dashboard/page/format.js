// Numbers, durations and times in words.

let clockOffset = 0;

/** Relative times go by the scheduler's clock, and not the viewer's. */
export function setNow(time) {
  clockOffset = Date.parse(time) - Date.now();
}

export const now = () => Date.now() + clockOffset;
export const viewerZone = Intl.DateTimeFormat().resolvedOptions().timeZone;
export const number = value => value.toLocaleString('en');
export const count = (value, noun, plural = `${noun}s`) => `${number(value)} ${value === 1 ? noun : plural}`;
export const sentence = text => text.charAt(0).toUpperCase() + text.slice(1);
export const words = name => sentence(name.replaceAll('_', ' '));
export const secondsBetween = (from, to) => (new Date(to) - new Date(from)) / 1000;

const units = [['d', 86400], ['h', 3600], ['m', 60], ['s', 1]];

/** "250 ms", "3.2 s", "1h 30m". */
export function duration(seconds) {
  if (seconds <= 0) return '0 ms';
  if (seconds < 0.001) return '<1 ms';
  if (seconds < 0.9995) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 59.5) return `${Number(seconds.toFixed(seconds < 10 ? 1 : 0))} s`;
  const whole = Math.round(seconds);
  const index = units.findIndex(([, size]) => whole >= size);
  const [[large, largeSize], [small, smallSize]] = units.slice(index);
  const rest = Math.floor((whole % largeSize) / smallSize);
  return `${Math.floor(whole / largeSize)}${large}${rest ? ` ${rest}${small}` : ''}`;
}

/** "in 5m 10s", "2h ago". */
export function relative(time) {
  const seconds = Math.round(secondsBetween(now(), time));
  if (seconds === 0) return 'now';
  return seconds > 0 ? `in ${duration(seconds)}` : `${duration(-seconds)} ago`;
}

const formats = new Map();

function formatted(time, options) {
  const key = JSON.stringify(options);
  if (!formats.has(key)) formats.set(key, new Intl.DateTimeFormat('en-GB', {hourCycle: 'h23', ...options}));
  return formats.get(key).format(new Date(time));
}

const minutes = {hour: '2-digit', minute: '2-digit'};
export const clockTime = time => formatted(time, minutes);
export const dayName = time => formatted(time, {weekday: 'short', day: 'numeric'});

/** "Mon 1 Mar, 09:00:00", in `timeZone` or the viewer's. Throws for a zone that the browser does not know. */
export function dateTime(time, timeZone) {
  const year = new Date(time).getFullYear() === new Date(now()).getFullYear() ? undefined : 'numeric';
  return formatted(time, {weekday: 'short', day: 'numeric', month: 'short', year, ...minutes, second: '2-digit', timeZone});
}
