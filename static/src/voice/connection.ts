// One attempt to connect to one other seat.
//
// A signal may be lost, so each one says everything: the description, and all candidates so far.
// Getting one twice changes nothing.
import { inBatches } from "./batches.ts";

export interface Setup {
  attempt: number;
  sdp: string;
  candidates?: string[];
}

interface Options {
  attempt: number;
  offers: boolean;
  iceServers: RTCIceServer[];
  onTrack(track: MediaStreamTrack): void;
  onNote(text: string): void;
}

const RESEND_MS = 1_000;
const RESENDS_AFTER_CHANGE = 10;

export class Connection {
  readonly attempt: number;
  readonly #offers: boolean;
  readonly #peer: RTCPeerConnection;
  readonly #sender: RTCRtpSender;
  readonly #channel: RTCDataChannel;
  readonly #candidates: string[] = [];
  readonly #theirCandidates = new Set<string>();
  #sdp: string | undefined;
  #described: Promise<void> | undefined;
  #track: MediaStreamTrack | null;
  #sendAt = 0;
  #sendsLeft = 0;
  #note = "";
  #broken = false;

  constructor(microphone: MediaStreamTrack, options: Options) {
    this.attempt = options.attempt;
    this.#offers = options.offers;
    this.#peer = new RTCPeerConnection({
      iceServers: options.iceServers,
      bundlePolicy: "max-bundle",
    });
    this.#track = microphone;
    this.#sender = this.#peer.addTrack(microphone);
    this.#channel = this.#peer.createDataChannel("notes", { negotiated: true, id: 0 });
    this.#channel.onmessage = ({ data }) => options.onNote(String(data));
    this.#channel.onclose = this.#fail;
    this.#peer.ontrack = ({ track }) => track.kind === "audio" && options.onTrack(track);
    this.#peer.onicecandidate = ({ candidate }) => {
      if (!candidate?.candidate) return;
      this.#candidates.push(candidate.candidate);
      this.#sendSoon();
    };
    if (this.#offers) this.#describe(this.#peer.createOffer()).catch(this.#fail);
  }

  get connected(): boolean {
    return this.#peer.connectionState === "connected" && !this.#broken;
  }

  /** It will not connect, or come back, by itself. */
  get dead(): boolean {
    return this.#broken || this.#peer.connectionState === "failed";
  }

  /** The signals that are due. */
  takeSetups(now: number): Setup[] {
    const sdp = this.#sdp;
    if (!sdp || now < this.#sendAt || this.#sendsLeft === 0) return [];
    this.#sendAt = now + RESEND_MS;
    this.#sendsLeft = this.connected ? 0 : this.#sendsLeft - 1;
    const { attempt } = this;
    return inBatches(sdp, this.#candidates).map((candidates) => ({ attempt, sdp, candidates }));
  }

  receive({ sdp, candidates = [] }: Setup): void {
    this.#described ??= this.#accept(sdp).catch(this.#fail);
    for (const candidate of candidates) {
      if (this.#theirCandidates.has(candidate)) continue;
      this.#theirCandidates.add(candidate);
      // One that this browser cannot use leaves the others.
      this.#described
        .then(() => this.#peer.addIceCandidate({ candidate, sdpMLineIndex: 0 }))
        .catch(() => {});
    }
  }

  sendSound(track: MediaStreamTrack | null): void {
    if (track === this.#track) return;
    this.#track = track;
    this.#sender.replaceTrack(track).catch(this.#fail);
  }

  /** Only if it differs from the last. */
  sendNote(text: string): void {
    if (text === this.#note || this.#channel.readyState !== "open") return;
    this.#note = text;
    this.#channel.send(text);
  }

  close(): void {
    this.#peer.close();
  }

  async #accept(sdp: string): Promise<void> {
    await this.#peer.setRemoteDescription({ type: this.#offers ? "answer" : "offer", sdp });
    if (!this.#offers) await this.#describe(this.#peer.createAnswer());
  }

  async #describe(made: Promise<RTCSessionDescriptionInit>): Promise<void> {
    const description = await made;
    await this.#peer.setLocalDescription(description);
    this.#sdp = description.sdp;
    this.#sendSoon();
  }

  #sendSoon(): void {
    this.#sendAt = 0;
    this.#sendsLeft = RESENDS_AFTER_CHANGE;
  }

  readonly #fail = (): void => {
    this.#broken = true;
  };
}
