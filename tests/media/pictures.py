"""Makes films with awkward pictures, and plays a rendition's segments as a player would."""

import io
import struct
from fractions import Fraction
from functools import cached_property

import av

from realtime.media import audio, hls, indexing, probe, renditions, video
from realtime.media.source import Source
from tests.media.films import Sound, _tone, number_in, numbered_frame

QUICK = {
    "libx264": {"preset": "veryfast", "x264-params": "scenecut=0:b-adapt=0"},
    "libx265": {"preset": "ultrafast", "x265-params": "scenecut=0:log-level=none:bframes=4:pools=none"},
    "libsvtav1": {"preset": "12", "svtav1-params": "lp=1"},
    "libvpx-vp9": {"deadline": "realtime", "cpu-used": "8"},
    "mpeg4": {"bf": "2", "sc_threshold": "1000000000", "qmax": "4"},
    "mpeg2video": {"bf": "2", "sc_threshold": "1000000000", "qmax": "4"},
}
OPEN_GOP = {"x264-params": "scenecut=0:b-adapt=0:open-gop=1"}


def write_film(
    path,
    codec="libx264",
    *,
    seconds=9,
    rate=24,
    size=(128, 72),
    keyframe_every=48,
    pixels="yuv420p",
    options=None,
    muxing=None,
    numbers=None,
    start=0,
    sound="mp2",
    sound_span=None,
    prepare=None,
    draw=None,
):
    """Frame N is shown N / rate seconds after `start`. `sound_span` is in the file's own seconds."""
    with av.open(path, "w", container_options=muxing or {}) as out:
        settings = QUICK.get(codec, {}) | {"g": str(keyframe_every)} | (options or {})
        picture = out.add_stream(codec, rate=rate, options=settings)
        picture.width, picture.height, picture.pix_fmt, picture.thread_count = *size, pixels, 1
        if prepare:
            prepare(picture)
        track = out.add_stream(sound, rate=48_000, layout="stereo") if sound else None
        tones = list(range(*(sound_span or (start, start + seconds)))) if sound else []
        for number in numbers or range(round(seconds * rate)):
            while tones and tones[0] <= start + number / rate:
                out.mux(track.encode(_tone(Sound(), tones.pop(0))))
            frame = draw(number) if draw else numbered_frame(number, size, rate)
            frame.pts, frame.time_base = number + round(start * rate), 1 / Fraction(rate)
            out.mux(picture.encode(frame))
        out.mux(picture.encode(None))
        for tone in [*(_tone(Sound(), second) for second in tones), None] if sound else ():
            out.mux(track.encode(tone))
    return path


def remux(source, path, shift=0, change=None, muxing=None):
    """Copies the packets, `shift` seconds later. `change` may alter each, or return False to leave it out."""
    with av.open(source) as old, av.open(path, "w", container_options=muxing or {}) as new:
        streams = [new.add_stream_from_template(each) for each in old.streams]
        for packet in old.demux():
            if packet.size and (change is None or change(packet) is not False):
                ticks = round(shift / packet.time_base)
                packet.pts, packet.dts = packet.pts + ticks, packet.dts + ticks
                packet.stream = streams[packet.stream_index]
                new.mux(packet)
    return path


def record_h264(path, count, rate=25):
    """As Chromium's MediaRecorder writes it: start codes, and no codec header, lengths or index."""

    def element(name, *parts):
        body = b"".join(part.to_bytes(4) if isinstance(part, int) else part for part in parts)
        return bytes.fromhex(name) + (1 << 28 | len(body)).to_bytes(4) + body

    def endless(name):
        return bytes.fromhex(f"{name}01ffffffffffffff")

    encoder = av.CodecContext.create("libx264", "w")
    encoder.width, encoder.height, encoder.pix_fmt, encoder.time_base = 128, 72, "yuv420p", Fraction(1, rate)
    encoder.options = {"profile": "baseline", "x264-params": "scenecut=0:keyint=50"}
    frames = [*(numbered_frame(number, (128, 72), rate) for number in range(count)), None]
    size = element("e0", element("b0", 128), element("ba", 72))
    track = element("ae", element("d7", 1), element("83", 1), element("86", b"V_MPEG4/ISO/AVC"), size)
    form = element("e1", element("b5", struct.pack(">f", 48_000)), element("6264", 16))
    sound = element("ae", element("d7", 2), element("83", 2), element("86", b"A_PCM/INT/LIT"), form)
    data = element("1a45dfa3", element("4282", b"matroska")) + endless("18538067")
    data += element("1549a966", element("2ad7b1", 10**6)) + element("1654ae6b", track, sound)
    # Sound comes first, so a quick look at the file finds no picture to take a header from.
    data += endless("1f43b675") + element("e7", 0) + element("a3", b"\x82\0\0\x80", bytes(960))
    for packet in (packet for frame in frames for packet in encoder.encode(frame)):
        block = element("a3", bytes([0x81, 0, 0, 0x80 * packet.is_keyframe]), bytes(packet))
        data += endless("1f43b675") + element("e7", packet.pts * 1000 // rate) + block
    path.write_bytes(data)
    return path


def source_of(path):
    return Source(path=str(path), name=path.name, size=path.stat().st_size, key="0")


class Opened:
    """A film as the endpoints see it."""

    def __init__(self, path):
        self.source = path if isinstance(path, Source) else source_of(path)
        self.film = probe.describe(self.source)

    @cached_property
    def index(self):
        return indexing.read_index(self.source, self.film) or indexing.scan(self.source, self.film)

    @cached_property
    def renditions(self):
        return renditions.available(self.film, self.index)

    def times(self, rendition):
        return video.times(self.film, self.index, rendition)

    def init(self, rendition):
        return video.init(self.source, self.film, self.index, rendition)

    def segment(self, rendition, number):
        return video.segment(self.source, self.film, self.index, rendition, number)

    def segments(self, rendition):
        return [self.segment(rendition, number) for number in range(len(self.times(rendition)) - 1)]

    def hls_files(self):
        """By their paths. Each rendition has a master playlist of its own."""
        files, film, index = {}, self.film, self.index
        for each in self.renditions:
            files[f"{each.id}.m3u8"] = hls.master(".", [each], film.audio).encode()
            files[f"{each.id}/index.m3u8"] = hls.playlist(self.times(each)).encode()
            files[f"{each.id}/init.mp4"] = self.init(each)
            files |= {f"{each.id}/{number}.m4s": data for number, data in enumerate(self.segments(each))}
        for track in film.audio:
            folder, times = hls.audio_id(track), audio.times(index)
            files[f"{folder}/index.m3u8"] = hls.playlist(times).encode()
            files[f"{folder}/init.mp4"] = audio.init()
            for number in range(len(times) - 1):
                files[f"{folder}/{number}.m4s"] = audio.segment(self.source, film, index, track, number)
        return files

    def frames(self, rendition, segments=None):
        data = self.init(rendition) + b"".join(segments or self.segments(rendition))
        with av.open(io.BytesIO(data)) as container:
            return list(container.decode(video=0))

    def shown(self, rendition, segments=None):
        return [(frame.time, number_in(frame)) for frame in self.frames(rendition, segments)]
