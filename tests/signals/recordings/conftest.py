import mne
import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def long_frame():
    """Eight recordings of 6 s at 50 Hz, two for each subject. Running swings `ax` faster than walking."""
    rng, parts, seconds = np.random.default_rng(0), [], np.arange(300) / 50
    for number in range(8):
        activity = ["walk", "run"][number % 2]
        ax = np.sin(2 * np.pi * (2 + 5 * (number % 2)) * seconds + number) + rng.normal(size=300) / 4
        known = {"recording": f"r{number}", "subject": number // 2, "arm": "left", "age": 30 + number // 2}
        samples = {"seconds": seconds, "ax": ax.round(3), "ay": rng.normal(size=300).round(3)}
        parts.append(pd.DataFrame(known | samples | {"activity": activity}))
    return pd.concat(parts, ignore_index=True)


@pytest.fixture
def make_raw():
    def make_raw(notes=(), seconds=20, first_samp=0, triggers=None):
        """At 100 Hz. C3 holds the number of its sample. `notes` are (onset, duration, description)."""
        data = np.random.default_rng(0).normal(size=(4, seconds * 100))
        data[0], data[3] = np.arange(seconds * 100), 0
        for sample, code in (triggers or {}).items():
            data[3, sample : sample + 3] = code
        info = mne.create_info(["C3", "C4", "EOG", "STI"], 100.0, ["eeg", "eeg", "eog", "stim"])
        raw = mne.io.RawArray(data, info, first_samp, verbose="error")
        return raw.set_annotations(mne.Annotations(*zip(*notes, strict=True))) if notes else raw

    return make_raw
