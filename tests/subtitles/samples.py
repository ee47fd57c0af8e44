"""The same cues, as each format's usual tools write them."""

_ASS_HEADER = """[Script Info]
; A comment, with 0:00:01.00 in it
Title: Sample
ScriptType: v4.00+

[V4+ Styles]
Format: Name, Fontname, Fontsize, PrimaryColour, SecondaryColour, OutlineColour, BackColour, Bold, Italic
Style: Default,Arial,20,&H00FFFFFF,&H000000FF,&H00000000,&H00000000,0,0

[Events]
Format: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text
Comment: 0,0:00:00.00,0:00:09.00,Default,,0,0,0,,not shown
"""


def srt(*texts):
    return "".join(f"{n}\n00:00:{n:02},000 --> 00:00:{n:02},500\n{t}\n\n" for n, t in enumerate(texts, 1))


def vtt(*texts):
    cues = (
        f"cue-{n}\n00:{n:02}.000 --> 00:{n:02}.500\n{t}\n\nNOTE hidden\n\n" for n, t in enumerate(texts, 1)
    )
    return "WEBVTT - Sample\nKind: captions\n\nSTYLE\n::cue { color: red }\n\n" + "".join(cues)


def ass(*texts):
    lines = (text.replace("\n", "\\N") for text in texts)
    return _ASS_HEADER + "".join(
        f"Dialogue: 0,0:00:{n:02}.00,0:00:{n:02}.50,Default,,0,0,0,,{t}\n" for n, t in enumerate(lines, 1)
    )


def served(*texts):
    cues = (f"\n00:00:{n:02}.000 --> 00:00:{n:02}.500\n{t}\n" for n, t in enumerate(texts, 1))
    return "WEBVTT\n" + "".join(cues)
