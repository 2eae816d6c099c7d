"""EEG, from a recording to its rhythms and a study

People see a cue, and imagine moving the left or the right hand. Can we tell which from their EEG, what tells
it, and when do the responses to the two cues differ? This needs the `mne` extra.
"""

# %%
# ## The recordings
#
# They are **simulated**, with two effects. Imagining one hand weakens the 11 Hz rhythm over the other side of
# the brain, at C3 or C4. And the cue for the right hand draws a larger wave at Pz, 300 ms after it. With your
# own data, start from `mne.io.read_raw`.
import mne
import numpy as np
from matplotlib import pyplot
from scipy.signal import lfilter

import featlift

RATE = 100
CHANNELS = ["F3", "Fz", "F4", "C3", "Cz", "C4", "P3", "Pz", "P4"]
places = np.array([(across, back) for back in range(3) for across in range(3)])
spread = np.exp(-1.5 * ((places[:, None] - places) ** 2).sum(axis=2))  # Neighbours see a source too.


def recording(seed, trials=60):
    rng = np.random.default_rng(seed)
    hands, cues = rng.permutation(["left", "right"] * (trials // 2)), 1 + 3 * np.arange(trials)
    sources = lfilter([1], [1, -0.8], rng.normal(size=(len(CHANNELS), (3 * trials + 1) * RATE)))
    seconds = np.arange(2 * RATE) / RATE
    for hand, cue in zip(hands, cues, strict=True):
        trial = sources[:, cue * RATE : (cue + 2) * RATE]
        for channel, its_hand in (("C3", "right"), ("C4", "left")):
            size = rng.lognormal(0, 0.3) * (0.8 if hand == its_hand else 1.5)
            trial[CHANNELS.index(channel)] += size * np.sin(2 * np.pi * (11 * seconds + rng.random()))
        trial[CHANNELS.index("Pz")] += (5 if hand == "right" else 2) * np.exp(
            -(((seconds - 0.3) / 0.06) ** 2)
        )
    volts = 3e-6 * (spread @ sources + 0.3 * rng.normal(size=sources.shape))
    raw = mne.io.RawArray(volts, mne.create_info(CHANNELS, RATE, "eeg"), verbose="error")
    return raw.set_annotations(mne.Annotations(cues, 2, hands))


recordings = {name: recording(seed) for seed, name in enumerate(["ann", "bo", "cy", "di"])}

# %%
# ## Which hand?
#
# We cut from 0.5 to 2 seconds after each cue, when the response to the cue itself is over. The cut signals
# remember whose they are, so `evaluate` scores each person by a model that was fitted on the others.
X, y, people = featlift.cut_windows(recordings, epoch=(0.5, 2))
result = featlift.evaluate(featlift.SignalClassifier(), X, y)
print(result.method)
for name, measures in result.measures.items():
    print(f"Accuracy of {name}: {measures['accuracy'].value:.2f}")

# %%
# A linear model of the samples can only guess, since a rhythm's phase differs from trial to trial.
#
# ## What tells it?
model = featlift.SignalClassifier().fit(X, y)
rhythms = model.rhythms()
print(rhythms.drop(columns="pattern").round(2).to_string())
model.plot_patterns(2)
pyplot.show()

# %%
# `favours` is the class that *more* power speaks for. More at C3 means that the right hand is at rest.
#
# ## When do the cues' responses differ?
#
# The study compares averages, so it sees waves that are locked to the cue, and not rhythms.
epochs = {
    name: mne.Epochs(raw, tmin=-0.2, tmax=0.8, preload=True, verbose="error")
    for name, raw in recordings.items()
}
study = featlift.study_evoked(epochs, conditions=("left", "right"))
print(study.shared_intervals[["channel", "start", "stop", "sign", "subjects", "p_value"]].round(3))

figure, (left, right) = pyplot.subplots(1, 2, figsize=(9, 3.2), layout="constrained")
study.plot("averages", subject="all", ax=left)
study.plot("difference", subject="all", ax=right)
pyplot.show()

# %%
# ## What to conclude
#
# - The hand can be told in a new person, with no filtering and no band chosen by us.
# - The model names the planted rhythm, and where it is seen.
# - The study finds the planted wave around 300 ms, at Pz. An interval says that the difference lies
#   somewhere in it, and not when it begins.
# - Four people are too few to speak of people in general. `study.population` needs six.
