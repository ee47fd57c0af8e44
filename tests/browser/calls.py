"""A person in a voice call, judged by the sound that their page plays. Chromium's fake microphone beeps."""

from playwright.async_api import expect

from tests.browser.viewer import until

# `deaf` is a page whose socket hears nothing, and `lose` the number of set-up messages that it will miss.
_INSTRUMENTS = """
Object.assign(window, {connections: [], microphones: [], deaf: false, lose: 0, skipped: 0, policy: "all"});
window.RTCPeerConnection = class extends RTCPeerConnection {
    constructor(settings) {
        super({...settings, iceTransportPolicy: policy});
        connections.push(this);
    }
    async addIceCandidate(it) {
        if (/^127\\./.test(it.candidate.split(" ")[4])) await super.addIceCandidate(it);
    }
};
window.WebSocket = class extends WebSocket {
    constructor(url) {
        super(url);
        window.socket = this;
    }
    set onmessage(take) {
        super.onmessage = take && ((event) => {
            if (deaf || (event.data.includes('"sdp"') && lose-- > 0)) return;
            take(event);
        });
    }
};
const now = performance.now.bind(performance), devices = navigator.mediaDevices;
performance.now = () => now() + skipped;
if (devices) {
    const open = devices.getUserMedia.bind(devices);
    devices.getUserMedia = async (wanted) => {
        const stream = await open(wanted);
        microphones.push(stream.getAudioTracks()[0]);
        return stream;
    };
}
"""
# For each person, the energy of the decoded sound so far, if an element is playing it aloud.
_ENERGIES = """(async () => {
    const energies = {};
    for (const audio of document.querySelectorAll("audio[data-voice]")) {
        const track = audio.srcObject?.getTracks()[0];
        const connection = connections.find((it) => it.getReceivers().some((each) => each.track === track));
        if (!connection || audio.paused || audio.muted) continue;
        for (const report of (await connection.getStats()).values())
            if (report.type === "inbound-rtp") energies[audio.dataset.voice] = report.totalAudioEnergy;
    }
    return energies;
})()"""
_ROUTES = """Promise.all(connections.filter((it) => it.connectionState === "connected").map(async (it) => {
    const stats = await it.getStats(), transport = [...stats.values()].find((it) => it.type === "transport");
    const pair = stats.get(transport.selectedCandidatePairId);
    return [pair.localCandidateId, pair.remoteCandidateId].map((id) => stats.get(id).candidateType);
}))"""
_A_BEEP = 0.001


async def caller(visit, node, **options):
    viewer = await visit(node, **{"permissions": ["microphone"]} | options)
    await viewer.page.context.add_init_script(_INSTRUMENTS)
    return viewer


async def join(viewer):
    await viewer.button("Join voice").click()
    await expect(viewer.button("Leave voice")).to_be_visible()


async def energies(viewer):
    return await viewer.peek(_ENERGIES)


async def hears(viewer, *others):
    """Waits for new sound from each of the others, with nobody else's being played."""
    users = {other.user for other in others}
    least = {}

    def all_grew(now):
        least.update({user: min(energy, least.get(user, energy)) for user, energy in now.items()})
        return now.keys() == users and all(now[user] > least[user] + _A_BEEP for user in users)

    await until(lambda: energies(viewer), all_grew)


async def routes(viewer):
    """The kinds of candidate at either end of its working connections."""
    return {kind for ends in await viewer.peek(_ROUTES) for kind in ends}


async def holds(viewer, expression):
    await until(lambda: viewer.peek(expression))
