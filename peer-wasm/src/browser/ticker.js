// A worker's timers are not throttled in a hidden tab. It posts the time, from which the page reads its own lag, and
// 0 when an alarm is due.
setInterval(() => postMessage(Date.now()), 100);
let alarm = 0;
onmessage = ({ data: delay }) => {
  clearTimeout(alarm);
  alarm = setTimeout(() => postMessage(0), delay);
};
