// Decides how a player gets to where the room is. Pure: the same inputs give the same orders.
//
// A seek takes an unknown time and may land anywhere nearby, so answering every error with a seek
// never ends. Small errors are therefore closed by playing up to 10% faster or slower, and seeks
// are rationed. Each landing shows how much too late the seek was, and the next aims that far
// ahead. A player that lands early stands still until the room reaches it, which is exact.
//
// Errors are judged in seconds of real time, so that the rules hold at any room speed.
import type { Goal } from "./timeline.ts";

/** What the player says of itself. Positions are in seconds. */
export interface Reading {
  position: number;
  duration: number;
  paused: boolean;
  /** Seeking or buffering, so that `position` says little about where it will resume. */
  busy: boolean;
  /** Whether it takes small changes of speed. */
  steerable: boolean;
}

export interface Orders {
  play: boolean;
  rate: number;
  seek?: number;
}

export interface Memory {
  cue?: string;
  phase: "following" | "landing" | "holding";
  /** Seeks since the room last moved or the player last settled. */
  seeks: number;
  soughtAt: number;
  /** How late the player was when the last seek began. */
  soughtFor: number;
  /** How far ahead of the room to aim a seek. */
  lead: number;
  /** The speed correction in force, as a fraction of the room's speed. */
  nudge: number;
  /** The lateness, with the noise of single readings averaged out. */
  trend: { late: number; at: number };
}

export const FRESH: Memory = {
  phase: "following",
  seeks: 0,
  soughtAt: 0,
  soughtFor: 0,
  lead: 0,
  nudge: 0,
  trend: { late: 0, at: 0 },
};

const SEEK_BEYOND = 0.35;
const SEEK_RATION = 3;
/** Once the ration is spent, only a gross error earns a seek, and only now and then. */
const GROSS_ERROR = 2;
const RATION_REST = 15;
const ANSWER_WITHIN = 3;
const SETTLED_AFTER = 5;
/** A first seek skips no more than this: it may be quick, and someone chose that very spot. */
const FIRST_LEAD_LIMIT = 0.25;
const LEAD_LIMIT = 10;
const HOLD_BEYOND = 0.12;
const RESUME_WITHIN = 0.03;
const NUDGE_LIMIT = 0.1;
const NUDGE_GAIN = 2;
const NUDGE_STEP = 0.002;
/** In seconds of media. The gap between the two keeps the speed from fluttering. */
const NUDGE_BEYOND = 0.007;
const NUDGE_UNTIL = 0.002;
/** Readings wobble by up to this much, most of all while sound is being stretched. */
const NOISE = 0.025;
const TREND_SECONDS = 0.3;
const STILL_WITHIN = 0.01;

type Decision = { memory: Memory; orders: Orders };

/** `now` is in seconds, on any steady clock. */
export function steer(previous: Memory, goal: Goal, player: Reading, now: number): Decision {
  const moved = previous.cue !== goal.cue;
  const memory: Memory = moved
    ? { ...previous, cue: goal.cue, phase: "following", seeks: 0 }
    : previous;
  if (!goal.playing) return standAt(Math.min(goal.position, player.duration), memory, goal, player);
  if (goal.position >= player.duration) return finish(memory, goal, player);
  if (player.busy && !moved) {
    return { memory, orders: { play: memory.phase !== "holding", rate: goal.rate } };
  }
  return follow(memory, goal, player, now);
}

/** One seek only: a player that cannot hit the spot would miss it again. */
function standAt(position: number, memory: Memory, { rate }: Goal, player: Reading): Decision {
  const tolerance = player.steerable ? STILL_WITHIN : SEEK_BEYOND;
  if (memory.seeks > 0 || Math.abs(player.position - position) <= tolerance) {
    return { memory, orders: { play: false, rate } };
  }
  return { memory: { ...memory, seeks: 1 }, orders: { play: false, rate, seek: position } };
}

/** The room is past the end. A player just short of it plays out; none starts over. */
function finish(memory: Memory, goal: Goal, player: Reading): Decision {
  const left = (player.duration - player.position) / goal.rate;
  if (left > GROSS_ERROR) return standAt(player.duration, memory, goal, player);
  return { memory, orders: { play: !player.paused, rate: goal.rate } };
}

function follow(previous: Memory, goal: Goal, player: Reading, now: number): Decision {
  const { rate } = goal;
  const late = (goal.position - player.position) / rate;
  if (unanswered(previous, late, now)) {
    return { memory: previous, orders: { play: player.position < player.duration, rate } };
  }
  let memory = previous.phase === "landing" ? landed(previous, late) : previous;

  if (memory.phase === "holding") {
    if (-late > RESUME_WITHIN) return { memory, orders: { play: false, rate } };
    memory = { ...memory, phase: "following" };
  }
  if (deservesSeek(memory, late, now)) {
    const lead = memory.seeks === 0 ? Math.min(memory.lead, FIRST_LEAD_LIMIT) : memory.lead;
    const seek = Math.min(goal.position + lead * rate, player.duration);
    const seeks = memory.seeks + 1;
    return {
      memory: { ...memory, phase: "landing", seeks, soughtAt: now, soughtFor: late, lead },
      orders: { play: seek < player.duration, rate, seek },
    };
  }
  const settled = Math.abs(late) < SEEK_BEYOND / 2 && now - memory.soughtAt > SETTLED_AFTER;
  const trend = { late: smoothed(memory.trend, late, now), at: now };
  const nudge = player.steerable ? nudgeFor(trend.late, rate, memory.nudge) : 0;
  return {
    memory: { ...memory, nudge, trend, seeks: settled ? 0 : memory.seeks },
    // Told to play at its end, a player would go back to 0.
    orders: { play: player.position < player.duration, rate: rate * (1 + nudge) },
  };
}

/** Some players carry on as before for a while, with no sign that they are seeking. */
function unanswered({ phase, soughtAt, soughtFor }: Memory, late: number, now: number): boolean {
  const unmoved = Math.abs(late - soughtFor) < SEEK_BEYOND / 2;
  return phase === "landing" && unmoved && now - soughtAt < ANSWER_WITHIN;
}

function landed(memory: Memory, late: number): Memory {
  const early = -late > HOLD_BEYOND && -late < LEAD_LIMIT;
  const lead = clamp(memory.lead + late, 0, LEAD_LIMIT);
  return { ...memory, lead, phase: early ? "holding" : "following" };
}

function deservesSeek({ seeks, soughtAt }: Memory, late: number, now: number): boolean {
  if (seeks < SEEK_RATION) return Math.abs(late) > SEEK_BEYOND;
  return Math.abs(late) > GROSS_ERROR && now - soughtAt > RATION_REST;
}

function smoothed(trend: Memory["trend"], late: number, now: number): number {
  const kept = (trend.late - late) * Math.exp((trend.at - now) / TREND_SECONDS);
  return late + clamp(kept, -NOISE, NOISE);
}

function nudgeFor(late: number, rate: number, current: number): number {
  if (Math.abs(late * rate) < (current === 0 ? NUDGE_BEYOND : NUDGE_UNTIL)) return 0;
  const steps = Math.ceil(Math.abs(late * NUDGE_GAIN) / NUDGE_STEP);
  return Math.sign(late) * Math.min(steps * NUDGE_STEP, NUDGE_LIMIT);
}

function clamp(value: number, low: number, high: number): number {
  return Math.min(high, Math.max(low, value));
}
