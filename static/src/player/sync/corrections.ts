// Closes a small gap by playing faster or slower, with as few changes of speed as it can.
//
// The gap is measured while the player runs at the room's speed. Once it is surely too large, one
// correction is planned: a speed, and a time to return to the room's. Readings are ignored until
// that is over, so their noise cannot make the speed flutter. All times are in real seconds.

interface Policy {
  /** A smaller gap is left alone. */
  tolerance: number;
  /** How long readings are unreliable after a change of speed, a start or a seek. */
  settle: number;
  /** After the first few corrections, the time from each to the next. */
  spacing: number;
  /** The most time that a correction's own two changes of speed are believed to lose. */
  maxLoss: number;
}

/** Chromium loses about 17 ms each time that it starts to stretch sound to keep its pitch. */
const SMOOTH: Policy = { tolerance: 0.005, settle: 0.2, spacing: 0, maxLoss: 0.02 };
/** For a player that stutters at each change of speed. */
const SPARING: Policy = { tolerance: 0.04, settle: 0.5, spacing: 30, maxLoss: 0.25 };

const PROMPT_CORRECTIONS = 2;
const MAX_NUDGE = 0.1;
/** A correction lasts a whole number of these, so that its end falls on a tick. */
const STEP = 0.5;
const TICK_SLACK = 0.02;
const MIN_SAMPLES = 6;
/** In standard errors. With less, noise starts corrections; with more, real gaps go unseen. */
const CONFIDENCE = 2.5;
/** Steady readings are averaged briefly, and coarse or jittery ones for longer. */
const SHORT_WINDOW = 1;
const LONG_WINDOW = 4;
const STEADY_WITHIN = 0.002;
/** Readings that differ by more come from a position that is updated only now and then. */
const COARSE_BEYOND = 0.007;

interface Sample {
  at: number;
  late: number;
}

export interface Corrections {
  /** The last correction, as a fraction of the room's speed. 0 once it cannot be measured. */
  nudge: number;
  /** When it ends. */
  until: number;
  /** How many have been made since the room last moved. */
  count: number;
  /** The time that a correction loses by changing speed, which the next makes up for. */
  loss: number;
  /** When readings can next be trusted, and those taken since. */
  measureFrom: number;
  samples: readonly Sample[];
}

export const NO_CORRECTIONS: Corrections = {
  nudge: 0,
  until: -Infinity,
  count: 0,
  loss: 0,
  measureFrom: -Infinity,
  samples: [],
};

export function nudgeAt({ nudge, until }: Corrections, now: number): number {
  return now < until ? nudge : 0;
}

/** The room has moved, so only what was learnt of the player still holds. */
export function resetAfterMove({ loss }: Corrections, now: number): Corrections {
  return { ...NO_CORRECTIONS, loss, measureFrom: now };
}

/** The player is sought or held. The count is kept, so one that keeps stalling is corrected rarely. */
export function abandoned(state: Corrections, now: number): Corrections {
  return { ...state, nudge: 0, until: Math.min(state.until, now), measureFrom: now, samples: [] };
}

/** The player is not running, so the gap is changing. */
export function interrupted(state: Corrections, now: number): Corrections {
  return { ...state, samples: [], measureFrom: Math.max(state.measureFrom, now) };
}

export function correct(
  state: Corrections,
  sample: Sample,
  { rate, stutters }: { rate: number; stutters?: boolean },
): Corrections {
  const policy = stutters ? SPARING : SMOOTH;
  const now = sample.at;
  if (now < state.measureFrom + policy.settle) return state;

  const all = [...state.samples, sample];
  const window = jitterOf(all) > STEADY_WITHIN ? LONG_WINDOW : SHORT_WINDOW;
  const samples = all.filter(({ at }, i) => now - at < window || i >= all.length - MIN_SAMPLES);
  const { late, standardError } = estimate(samples);
  // At a high speed the same gap is more frames.
  const tolerance = stutters ? policy.tolerance : policy.tolerance / Math.max(1, rate);
  if (samples.length < MIN_SAMPLES || Math.abs(late) < tolerance + CONFIDENCE * standardError) {
    return { ...state, samples };
  }

  // A gap that is there straight after a whole correction was left by it.
  const left = state.nudge !== 0 && now < state.until + LONG_WINDOW ? late : 0;
  const loss = clamp(state.loss + left, 0, policy.maxLoss);
  const due = state.count < PROMPT_CORRECTIONS || now > state.until + policy.spacing;
  if (!due) return { ...state, nudge: 0, loss, samples };

  const gain = late + loss;
  const duration = STEP * Math.max(1, Math.ceil(Math.abs(gain) / MAX_NUDGE / STEP));
  const until = now + duration - TICK_SLACK;
  const count = state.count + 1;
  return { nudge: gain / duration, until, count, loss, measureFrom: until, samples: [] };
}

function estimate(samples: readonly Sample[]): { late: number; standardError: number } {
  const readings = samples.map(({ late }) => late);
  if (jitterOf(samples) > COARSE_BEYOND) {
    // Firefox updates its position every 40 ms, so only the freshest reading is true.
    const late = Math.min(...readings);
    return { late, standardError: (Math.max(...readings) - late) / readings.length };
  }
  const mean = readings.reduce((sum, each) => sum + each, 0) / readings.length;
  const squares = readings.reduce((sum, each) => sum + (each - mean) ** 2, 0);
  return { late: mean, standardError: Math.sqrt(squares) / readings.length };
}

/** How much one reading usually differs from the one before. */
function jitterOf(samples: readonly Sample[]): number {
  const steps = samples.map(({ late }, i) => Math.abs(late - (samples[i - 1]?.late ?? late)));
  return steps.sort((a, b) => a - b)[Math.floor(steps.length / 2)] ?? 0;
}

export function clamp(value: number, low: number, high: number): number {
  return Math.min(high, Math.max(low, value));
}
