// A stand-in for YouTube's iframe API, written from its public reference. It keeps time and shows nothing.
window.YT = {
  Player: class {
    state = 5;
    position = 0;
    since = 0;
    rate = 1;
    muted = false;

    constructor(frame, { events }) {
      window.standIn = this;
      this.events = events;
      const refuses = new URL(frame.src).pathname.endsWith("noEmbedding");
      setTimeout(() => (refuses ? events.onError({ data: 150 }) : events.onReady({ target: this })), 50);
    }

    getCurrentTime() {
      return this.position + (this.state === 1 ? ((performance.now() - this.since) / 1000) * this.rate : 0);
    }

    // Orders travel to the real player by message, so they take effect a little later.
    order(change) {
      setTimeout(() => Object.assign(this, { position: this.getCurrentTime(), since: performance.now() }, change()), 30);
    }

    playVideo() {
      if (this.muted || navigator.userActivation.hasBeenActive) this.order(() => ({ state: 1 }));
      else setTimeout(() => this.events.onAutoplayBlocked({ target: this }), 30);
    }

    // A seek starts a video that is anything but paused.
    seekTo = (position) => this.order(() => ({ position, state: this.state === 2 ? 2 : 1 }));
    pauseVideo = () => this.order(() => ({ state: 2 }));
    setPlaybackRate = (rate) => this.order(() => ({ rate: Math.min(2, Math.floor(rate * 4) / 4) }));
    getPlayerState = () => this.state;
    getDuration = () => 600;
    getVideoData = () => ({ isLive: false });
    getVideoLoadedFraction = () => 1;
    setVolume() {}
    mute = () => (this.muted = true);
    unMute = () => (this.muted = false);
    destroy = () => (window.standIn = undefined);
  },
};
window.onYouTubeIframeAPIReady();
