// Who is speaking, and how far the film is turned down for them.

export const TICK_MS = 100;
/** Root mean square. What is left of a room's noise after suppression is well below it. */
const SPEECH_LEVEL = 0.01;
/** So that the gaps between words do not count as silence. */
const SPEECH_LASTS_MS = 700;
const DUCKED = 0.3;

/** The film's level one tick later. It drops at once for a voice, and comes back gently. */
export function nextDucking(level: number, someoneSpeaks: boolean): number {
  return someoneSpeaks ? Math.max(DUCKED, level - 0.4) : Math.min(1, level + 0.08);
}

export class SpeechDetector {
  readonly #source: MediaStreamAudioSourceNode;
  readonly #analyser: AnalyserNode;
  /** More than a tick's worth, so that nothing falls between two readings. */
  readonly #samples = new Float32Array(8192);
  #heardAt = -Infinity;

  constructor(context: AudioContext, track: MediaStreamTrack) {
    this.#analyser = new AnalyserNode(context, { fftSize: this.#samples.length });
    this.#source = context.createMediaStreamSource(new MediaStream([track]));
    this.#source.connect(this.#analyser);
  }

  isSpeaking(now: number): boolean {
    this.#analyser.getFloatTimeDomainData(this.#samples);
    let energy = 0;
    for (const sample of this.#samples) energy += sample * sample;
    if (energy > SPEECH_LEVEL ** 2 * this.#samples.length) this.#heardAt = now;
    return now - this.#heardAt < SPEECH_LASTS_MS;
  }

  stop(): void {
    this.#source.disconnect();
  }
}
