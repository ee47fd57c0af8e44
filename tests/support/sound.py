"""A sound file for upload tests. Unlike a picture, it takes no time to make."""

import io
import random
import wave


def noise_wav(sample_bytes):
    file = io.BytesIO()
    with wave.open(file, "wb") as out:
        out.setparams((2, 2, 48_000, 0, "NONE", ""))
        out.writeframes(random.Random(1).randbytes(sample_bytes))
    return file.getvalue()
