"""Sound tracks, judged on the samples that a player decodes from their segments."""

import io
from fractions import Fraction

import av
import numpy as np
import pytest

from realtime.errors import Refusal
from realtime.media import audio, reading
from tests.media.films import Sound, make_film, numbered_frame
from tests.media.pictures import Opened
from tests.support.mutation import both_ways, swap

RATE = 48_000
SECONDS = 6
"""Two joins."""


def sweep(times):
    """A rising tone, which tells the time, as a steady one would not."""
    return 0.25 * np.sin(2 * np.pi * (300 * times + 40 * times**2))


def prepare(codec="ac3", layout="stereo", rate=RATE, *, start=0, end=SECONDS, wave=sweep, on=None):
    """Returns an encoder and its input. `wave` plays on the channels named in `on`, or on all."""
    encoder = av.CodecContext.create(codec, "w")
    encoder.sample_rate, encoder.layout, encoder.time_base = rate, layout, Fraction(1, rate)
    encoder.format = encoder.codec.audio_formats[0]
    encoder.options = {"strict": "-2"}
    samples = wave(np.arange(round(start * rate), round(end * rate)) / rate)
    channels = [samples * (on is None or each.name in on) for each in encoder.layout.channels]
    frame = av.AudioFrame.from_ndarray(np.array(channels, "float32"), format="fltp", layout=layout)
    frame.sample_rate, frame.pts, frame.time_base = rate, round(start * rate), encoder.time_base
    return encoder, frame


def write(path, *parts, picture=False, seconds=SECONDS, edit=lambda packets: packets):
    """Each part is the keywords of one stretch of the track. `edit` may change its packets."""
    with av.open(path, "w", options={"strict": "-2"}) as out:
        packets, stream = [], None
        if picture:
            video = out.add_stream("mpeg4", rate=4, width=32, height=32, options={"g": "8"})
        for part in parts:
            encoder, frame = prepare(**part)
            if stream is None:
                stream = out.add_stream(encoder.name, encoder.sample_rate, encoder.options)
                stream.layout = encoder.layout
                encoder = stream
            packets += [*encoder.encode(frame), *encoder.encode(None)]
        packets = edit(packets)
        for packet in packets:
            packet.stream = stream
        if picture:
            for frame in [*(numbered_frame(number, (32, 32), 4) for number in range(4 * seconds)), None]:
                packets += video.encode(frame)
        out.mux(sorted(packets, key=lambda packet: (packet.dts or 0) * packet.time_base))
    return path


def play(path, track=0):
    """The left and right samples of all its segments, through one decoder."""
    opened = Opened(path)
    source, film, index, sound = opened.source, opened.film, opened.index, opened.film.audio[track]
    times = audio.times(index)
    segments = [audio.segment(source, film, index, sound, number) for number in range(len(times) - 1)]
    with av.open(io.BytesIO(audio.init() + b"".join(segments))) as mp4:
        frames = list(mp4.decode(audio=0))
    assert {(frame.sample_rate, frame.layout.name) for frame in frames} == {(RATE, "stereo")}
    assert [frame.pts for frame in frames] == list(range(0, round(times[-1] * RATE), 1024))
    return np.hstack([frame.to_ndarray() for frame in frames])


def between(samples, start, end):
    return samples[..., round(start * RATE) : round(end * RATE)]


def loudness(samples):
    return np.sqrt(np.mean(samples**2))


def lags(samples):
    """One from each segment, measured over long enough that the sweep is like no other part of itself."""
    found = []
    for start, end in (0.3, 2.4), (2.8, 5.1), (5.5, 5.85):
        size = 2**19
        reference = sweep(np.arange(SECONDS * RATE) / RATE)
        heard = np.zeros(size)
        between(heard, start, end)[:] = between(samples, start, end)
        match = np.fft.irfft(np.fft.rfft(heard) * np.fft.rfft(reference, size).conj())
        found.append(int((match.argmax() + size // 2) % size - size // 2))
    return found


def worst_click(samples, start=0.3, end=SECONDS - 0.2):
    """What is left once the sweep's low tones are filtered out, as a share of their height."""
    part = between(samples, start, end)
    taps = -np.sinc(np.arange(-64, 65) / 10) / 10 * np.blackman(129)
    taps[64] += 1
    return np.abs(np.convolve(part, taps, "valid")).max() / (loudness(part) * np.sqrt(2))


NO_CLICK = 0.004
TRACKS = [
    ("mkv", "aac", "stereo", 44_100),
    ("mkv", "ac3", "5.1(side)", 48_000),
    ("mkv", "eac3", "5.1(side)", 32_000),
    ("mkv", "flac", "7.1", 96_000),
    ("mkv", "pcm_s24le", "5.1", 48_000),
    ("mkv", "libopus", "5.1", 48_000),
    ("mkv", "vorbis", "stereo", 44_100),
    ("mkv", "libmp3lame", "mono", 22_050),
    ("mp4", "aac", "7.1", 48_000),
    ("mov", "pcm_s16be", "stereo", 192_000),
    ("avi", "libmp3lame", "stereo", 44_100),
    ("avi", "ac3", "stereo", 48_000),
    ("ts", "mp2", "stereo", 48_000),
    ("ts", "aac", "stereo", 44_100),
    ("ts", "eac3", "5.1(side)", 48_000),
]
SOUND_FILES = [
    ("webm", "libopus", "stereo", 48_000),
    ("ogg", "vorbis", "stereo", 44_100),
    ("opus", "libopus", "mono", 48_000),
    ("mp3", "libmp3lame", "stereo", 44_100),
    ("flac", "flac", "stereo", 88_200),
    ("m4a", "alac", "stereo", 44_100),
    ("aac", "aac", "stereo", 44_100),
    ("wav", "pcm_s16le", "mono", 8_000),
    ("wav", "pcm_s16le", "mono", 11_025),
]


@pytest.mark.parametrize("kind", TRACKS + SOUND_FILES, ids=lambda kind: "-".join(map(str, kind)))
def test_segments_join_without_a_click_or_drift(tmp_path, kind):
    suffix, codec, layout, rate = kind
    part = {"codec": codec, "layout": layout, "rate": rate}
    path = write(tmp_path / f"film.{suffix}", part, picture=kind in TRACKS)
    left, _ = play(path)
    assert worst_click(left) < NO_CLICK
    assert np.ptp(lags(left)) <= 4
    # These keep an encoder's silent start as part of the track.
    assert abs(lags(left)[0]) <= RATE * (0.03 if suffix in ("avi", "aac") else 0.001)


@both_ways
def test_a_track_whose_times_drift_from_its_samples_follows_its_times(tmp_path, monkeypatch, broken):
    def slow(packets):
        for packet in packets:
            packet.pts = packet.dts = round(packet.pts * 1.002)
        return packets

    if broken:
        swap(monkeypatch, audio._crossfade, lambda first, second: first + second[2 * audio._FADE :])
    left, _ = play(write(tmp_path / "film.mkv", {}, picture=True, edit=slow))
    assert (worst_click(left) > NO_CLICK) == broken
    assert lags(left)[2] == pytest.approx(0.002 * 5.3 * RATE, abs=0.001 * RATE)


@pytest.mark.parametrize("codec", ["aac", "ac3"])
def test_a_small_gap_as_between_joined_files_leaves_no_click(tmp_path, codec):
    def gap(packets):
        for packet in packets:
            if packet.pts > 2 * RATE:
                packet.pts = packet.dts = packet.pts + round(0.036 * RATE)
        return packets

    left, _ = play(write(tmp_path / "film.mkv", {"codec": codec}, edit=gap))
    assert worst_click(left) < NO_CLICK


def test_a_late_start_a_gap_and_an_early_end_are_silence(tmp_path):
    def leave_out(packets):
        return [each for each in packets if not 2.5 < each.pts / RATE < 3.5]

    left, _ = play(write(tmp_path / "film.mkv", {"start": 1, "end": 5}, picture=True, edit=leave_out))
    for start, end in (0, 0.95), (2.6, 3.45), (5.1, 6):
        assert loudness(between(left, start, end)) < 0.001
    assert lags(left)[:2] == pytest.approx([0, 0], abs=0.001 * RATE)
    assert worst_click(left, 1.1, 2.4) < NO_CLICK
    assert worst_click(left, 3.6, 4.9) < NO_CLICK


def test_sound_that_has_ended_is_not_looked_for_to_the_end_of_the_file(tmp_path, monkeypatch):
    opened = Opened(write(tmp_path / "film.mkv", {"end": 1}, picture=True, seconds=120))
    index, read = opened.index, []
    seconds = swap(monkeypatch, reading.seconds, lambda *given: read.append(seconds(*given)) or read[-1])
    audio.segment(opened.source, opened.film, index, opened.film.audio[0], 1)
    end = audio.times(index)[2]
    assert end < max(read) < end + 11


def test_the_timeline_starts_at_the_films_origin(tmp_path):
    part = {"codec": "flac", "start": 100, "end": 106, "wave": lambda times: sweep(times - 100)}
    assert lags(play(write(tmp_path / "film.mkv", part))[0]) == [0, 0, 0]


def test_a_broadcast_may_change_its_layout_and_rate(tmp_path):
    parts = {"end": 2}, {"start": 2.1, "end": 4, "layout": "5.1(side)"}, {"start": 4.1, "rate": 44_100}
    left, _ = play(write(tmp_path / "film.ts", *parts, picture=True))
    for start, end in (0.3, 1.9), (2.3, 3.9), (4.3, 5.8):
        assert worst_click(left, start, end) < NO_CLICK
    assert lags(left) == pytest.approx([0, 0, 0], abs=0.001 * RATE)


@pytest.mark.parametrize("codec", ["ac3", "aac", "flac"])
def test_a_damaged_packet_costs_only_itself(tmp_path, codec):
    def damage(packets):
        packet = next(each for each in packets if each.pts > 3.2 * RATE)
        packet.update(np.random.default_rng(1).bytes(packet.size))
        return packets

    left, _ = play(write(tmp_path / "film.mkv", {"codec": codec}, edit=damage))
    assert worst_click(left, 0.3, 3.15) < NO_CLICK
    assert worst_click(left, 3.45) < NO_CLICK
    assert lags(left) == pytest.approx([0, 0, 0], abs=0.001 * RATE)


def test_a_track_that_cannot_be_decoded_is_refused_and_not_played_as_silence(tmp_path):
    def damage(packets):
        for packet in packets[10:]:
            packet.update(bytes(packet.size))
        return packets

    with pytest.raises(Refusal) as caught:
        play(write(tmp_path / "film.mkv", {"end": 12}, edit=damage))
    assert caught.value.reason == "film.damaged"


def heard(tmp_path, layout, on):
    """The gains on the left and right."""
    part = {"codec": "flac", "layout": layout, "on": on, "end": 1}
    samples = between(play(write(tmp_path / "film.mkv", part)), 0.2, 0.8)
    return [loudness(side) / loudness(sweep(np.arange(RATE) / RATE)) for side in samples]


def test_dialogue_is_raised_and_each_side_stays_on_its_side(tmp_path):
    assert heard(tmp_path, "stereo", ["FL"]) == pytest.approx([1, 0], abs=0.02)
    assert heard(tmp_path, "mono", ["FC"]) == pytest.approx([1, 1], abs=0.02)
    for layout, surround in ("5.1(side)", "SR"), ("7.1", "BR"):
        assert heard(tmp_path, layout, ["FC"]) == pytest.approx([0.9, 0.9], abs=0.02)
        assert heard(tmp_path, layout, ["FL"]) == pytest.approx([0.8, 0], abs=0.02)
        assert heard(tmp_path, layout, [surround, "LFE"]) == pytest.approx([0, 0.5], abs=0.02)


def test_every_channel_at_full_level_neither_clips_nor_clicks(tmp_path):
    def swelling(times):
        return sweep(times) * (3 + np.sin(9 * times))

    left, _ = play(write(tmp_path / "film.mkv", {"codec": "flac", "layout": "7.1", "wave": swelling}))
    assert 0.8 < np.abs(between(left, 0.1, 5.9)).max() < 1
    assert worst_click(left) < NO_CLICK


def test_each_track_is_its_own_sound():
    path = make_film(seconds=2, sounds=[Sound("ac3", hertz=440), Sound("aac", hertz=880)])
    for track, hertz in enumerate([440, 880]):
        assert np.abs(np.fft.rfft(between(play(path, track)[0], 0.5, 1.5))).argmax() == hertz
