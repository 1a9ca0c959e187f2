// A Worker that ticks at the period it is sent. A hidden tab's own timers fire only once a second.
onmessage = ({ data: periodMs }) => setInterval(() => postMessage(null), periodMs);
