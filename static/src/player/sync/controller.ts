// Decides how a player gets to where the room is. Pure: the same inputs give the same decision.
//
// A seek takes an unknown time and may land anywhere nearby, so answering every error with a seek
// never ends. Small errors are therefore closed by changing speed (corrections.ts), and seeks
// are limited in number. After each seek the remaining error shows how long it took, and the next
// aims that far ahead. A player that lands early pauses until the room reaches it, which is exact.
//
// Errors are judged in seconds of real time, so that the rules hold at any room speed.
import {
  abandoned,
  type Corrections,
  clamp,
  correct,
  interrupted,
  NO_CORRECTIONS,
  nudgeAt,
  resetAfterMove,
} from "./corrections.ts";
import type { Goal } from "./timeline.ts";

/** The player's current state. Positions are in seconds. */
export interface Reading {
  position: number;
  duration: number;
  paused: boolean;
  /** Seeking or buffering, so that `position` says little about where it will resume. */
  busy: boolean;
  /** Whether it takes small changes of speed. */
  steerable: boolean;
  /** Whether each change of speed interrupts its picture and sound. */
  stutters?: boolean;
  /** Whether a change of speed is worse than a seek, while a pause costs it no time. */
  keepsSpeed?: boolean;
}

export interface Adjustment {
  play: boolean;
  rate: number;
  seek?: number;
  /** In how many seconds the room reaches a player that waits for it. */
  playIn?: number;
}

export interface ControllerState {
  key?: string;
  phase: "following" | "landing" | "holding";
  /** Seeks since the room last moved or the player last settled. */
  seeks: number;
  soughtAt: number;
  /** How late the player was when the last seek began. */
  soughtFor: number;
  /** How far ahead of the room to aim a seek. */
  lead: number;
  corrections: Corrections;
}

export const INITIAL_STATE: ControllerState = {
  phase: "following",
  seeks: 0,
  soughtAt: 0,
  soughtFor: 0,
  lead: 0,
  corrections: NO_CORRECTIONS,
};

const SEEK_BEYOND = 0.35;
const MAX_SEEKS = 3;
/** After MAX_SEEKS, only a gross error causes a seek, and only once for each cooldown. */
const GROSS_ERROR = 2;
const SEEK_COOLDOWN = 15;
const MAX_SEEK_DELAY = 3;
const SETTLED_AFTER = 5;
/** A first seek aims at most this far ahead, so that it does not skip the spot that was chosen. */
const MAX_FIRST_LEAD = 0.25;
const MAX_LEAD = 10;
/** About what a timer and a start take. */
const RESUME_WITHIN = 0.004;
const STILL_WITHIN = 0.01;

/** `spare` is how early a seek is meant to land. */
const USUAL = { seekBeyond: SEEK_BEYOND, gross: GROSS_ERROR, holdBeyond: 0.12, spare: 0 };
/** A player that keeps its speed closes small gaps too by landing early and pausing. */
const AT_ONE_SPEED = { seekBeyond: 0.06, gross: 0.06, holdBeyond: STILL_WITHIN, spare: 0.15 };
type Limits = typeof USUAL;

type Decision = { state: ControllerState; adjustment: Adjustment };

/** `now` is in seconds, on any steady clock. */
export function steer(
  previous: ControllerState,
  goal: Goal,
  player: Reading,
  now: number,
): Decision {
  const moved = previous.key !== goal.key;
  const state: ControllerState = moved
    ? {
        ...previous,
        key: goal.key,
        phase: "following",
        seeks: 0,
        corrections: resetAfterMove(previous.corrections, now),
      }
    : previous;
  if (!goal.playing) return pauseAt(Math.min(goal.position, player.duration), state, goal, player);
  if (goal.position >= player.duration) return finish(state, goal, player);
  if (player.busy && !moved) {
    // A correction runs on: the change of speed may itself be what made the player busy.
    const corrections = interrupted(state.corrections, now);
    const rate = goal.rate * (1 + nudgeAt(corrections, now));
    return {
      state: { ...state, corrections },
      adjustment: { play: state.phase !== "holding", rate },
    };
  }
  return follow(state, goal, player, now);
}

/** One seek only: a player that cannot hit the spot would miss it again. */
function pauseAt(
  position: number,
  state: ControllerState,
  { rate }: Goal,
  player: Reading,
): Decision {
  const tolerance = player.steerable ? STILL_WITHIN : SEEK_BEYOND;
  // Paused in mid-play, Firefox and WebKitGTK may rest on the frame after their position.
  const unsure = player.steerable && !player.paused && player.duration < Infinity;
  if (state.seeks > 0 || (!unsure && Math.abs(player.position - position) <= tolerance)) {
    return { state, adjustment: { play: false, rate } };
  }
  return { state: { ...state, seeks: 1 }, adjustment: { play: false, rate, seek: position } };
}

/** The room is past the end. A player that is nearly there plays on, and never restarts from 0. */
function finish(state: ControllerState, goal: Goal, player: Reading): Decision {
  const left = (player.duration - player.position) / goal.rate;
  if (left > GROSS_ERROR) return pauseAt(player.duration, state, goal, player);
  return { state, adjustment: { play: !player.paused, rate: goal.rate } };
}

function follow(previous: ControllerState, goal: Goal, player: Reading, now: number): Decision {
  const { rate } = goal;
  const late = (goal.position - player.position) / rate;
  const limits = player.keepsSpeed ? AT_ONE_SPEED : USUAL;
  if (seekPending(previous, late, now, limits)) {
    return { state: previous, adjustment: { play: player.position < player.duration, rate } };
  }
  let state = previous.phase === "landing" ? landed(previous, late, now, limits) : previous;

  if (-late > limits.seekBeyond && -late <= SEEK_BEYOND) state = { ...state, phase: "holding" };
  if (state.phase === "holding") {
    if (-late > RESUME_WITHIN) return { state, adjustment: { play: false, rate, playIn: -late } };
    state = { ...state, phase: "following", corrections: abandoned(state.corrections, now) };
  }
  if (needsSeek(state, late, now, limits)) {
    const lead = state.seeks === 0 ? Math.min(state.lead, MAX_FIRST_LEAD) : state.lead;
    const seek = Math.min(goal.position + (lead + limits.spare) * rate, player.duration);
    const seeks = state.seeks + 1;
    const corrections = abandoned(state.corrections, now);
    return {
      state: {
        ...state,
        phase: "landing",
        seeks,
        soughtAt: now,
        soughtFor: late,
        lead,
        corrections,
      },
      adjustment: { play: seek < player.duration, rate, seek },
    };
  }
  const settled = Math.abs(late) < limits.seekBeyond / 2 && now - state.soughtAt > SETTLED_AFTER;
  const corrections =
    player.steerable && !player.keepsSpeed
      ? correct(state.corrections, { at: now, late }, { rate, stutters: player.stutters })
      : state.corrections;
  const nudge = nudgeAt(corrections, now);
  return {
    state: { ...state, corrections, seeks: settled ? 0 : state.seeks },
    // Told to play at its end, a player would go back to 0.
    adjustment: { play: player.position < player.duration, rate: rate * (1 + nudge) },
  };
}

/** Some players keep playing for a while after a seek, without reporting that they are busy. */
function seekPending(
  { phase, soughtAt, soughtFor }: ControllerState,
  late: number,
  now: number,
  limits: Limits,
): boolean {
  const unmoved = Math.abs(late - soughtFor) < limits.seekBeyond / 2;
  return phase === "landing" && unmoved && now - soughtAt < MAX_SEEK_DELAY;
}

function landed(
  state: ControllerState,
  late: number,
  now: number,
  limits: Limits,
): ControllerState {
  const early = -late > limits.holdBeyond && -late < MAX_LEAD;
  const lead = clamp(state.lead + limits.spare + late, 0, MAX_LEAD);
  const corrections = interrupted(state.corrections, now);
  return { ...state, lead, corrections, phase: early ? "holding" : "following" };
}

function needsSeek(
  { seeks, soughtAt }: ControllerState,
  late: number,
  now: number,
  limits: Limits,
): boolean {
  if (seeks < MAX_SEEKS) return Math.abs(late) > limits.seekBeyond;
  return Math.abs(late) > limits.gross && now - soughtAt > SEEK_COOLDOWN;
}
