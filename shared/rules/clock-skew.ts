import type { BuiltIn, Rule } from '../model/rule.js';
import { seconds } from '../model/settings/fields.js';
import type { OptionsOf } from '../model/settings/settings.js';
import { CLOCK_SLACK_MS, formatDuration, formatSeconds, formatTime, SECOND_MS, secondsToMs } from '../model/time.js';
import { isClockNear, listClockReadings, offsetMsOf, SAME_OFFSET_MS } from './evidence/clocks.js';

const ID = 'clock-skew';
const SETTINGS = {
  maxSeconds: seconds(60).describe('The largest offset that passes'),
  forSeconds: seconds(60).describe('How long it must last, unless three snapshots in a row show it'),
};
type Options = OptionsOf<typeof SETTINGS>;

export const clockSkew: Rule<Options> & BuiltIn<typeof ID, typeof SETTINGS> = {
  id: ID,
  severity: 'warning',
  why: 'Its pods share that clock, so fresh tokens and certificates are refused as not yet valid or expired, and its logs mislead.',
  needs: ['node-status'],
  withoutLog: 'nodes',
  fix: [
    {
      command: 'timedatectl status',
      purpose: 'see why the clock is not synchronized, and restart its time service; run it on the node',
    },
  ],
  settings: SETTINGS,
  actions: () => [],

  explain({ node }, { maxSeconds }) {
    const report = listClockReadings(node).at(-1);
    if (!report) return "no report shows the node's clock";
    return `its clock looks ${formatDuration(offsetMsOf(report))} off; fires above ${formatSeconds(maxSeconds)}`;
  },

  evaluate(node, context) {
    const { maxSeconds, forSeconds } = context.options;
    const maxMs = secondsToMs(maxSeconds);
    if (!context.open && isClockNear(node, maxMs)) return undefined;
    const timed = listClockReadings(node);
    const newest = timed.at(-1);
    if (context.open) {
      // Half the limit, so that a clock that sits near it does not fire again and again.
      if (!newest || Math.abs(offsetMsOf(newest)) > maxMs / 2) return { finding: context.open };
      return { resolved: { atMs: newest.atMs, summary: "The node's clock is close to the API server's again." } };
    }
    if (!newest || Math.abs(offsetMsOf(newest)) <= maxMs) return undefined;
    // An offset that many nodes share is the API server's.
    if (Math.abs(Math.abs(offsetMsOf(newest)) - context.logSkewMs) <= 1.5 * SAME_OFFSET_MS) return undefined;

    // One report may just have been slow on its way, and a new machine may report before it has set its clock.
    const sign = Math.sign(offsetMsOf(newest));
    const [first, ...later] = timed.slice(timed.findLastIndex((report) => offsetMsOf(report) * sign <= maxMs) + 1);
    // Only a few lease samples are kept, so an offset that is in them all began at any time before.
    const isOfOld = later.length > 1 && first?.atMs === node.lease.samples[0]?.atMs;
    const dueMs = (first?.atMs ?? 0) + secondsToMs(forSeconds) - CLOCK_SLACK_MS;
    const isOldEnough = isOfOld && newest.atMs >= node.firstSeenAtMs + secondsToMs(forSeconds);
    const second = later.find(({ atMs }) => atMs >= dueMs) ?? (isOldEnough ? newest : undefined);
    // The moment's wait lets the whole fleet's readings be compared first.
    if (!first || !second || !context.hasCome(second.atMs + CLOCK_SLACK_MS)) return undefined;
    const offsetMs = offsetMsOf(second);
    return {
      finding: {
        sinceMs: first.atMs,
        atMs: second.atMs,
        summary: `The node's clock is ${formatDuration(offsetMs)} ${sign > 0 ? 'ahead of' : 'behind'} the API server's.`,
        evidence: {
          offsetSeconds: Math.round(offsetMs / SECOND_MS),
          nodeTime: formatTime(second.atMs + offsetMs),
          apiServerTime: formatTime(second.atMs),
        },
      },
    };
  },
};
