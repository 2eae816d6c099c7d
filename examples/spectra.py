"""Calibrating a spectrometer

How much protein is in a sample of grain? A laboratory takes a day to say, and a near-infrared spectrum a
second. We fit the one to the other.
"""

# %%
# ## The spectra
#
# They are **simulated**. Protein absorbs at 2,050 and 2,180 nm, and water and starch absorb more strongly
# nearby. Grain size scales each spectrum and tilts it, which hides the protein from the eye.
import numpy as np
import pandas as pd
from matplotlib import pyplot
from sklearn.cross_decomposition import PLSRegression
from sklearn.model_selection import GridSearchCV

import featlift

rng, nm, count = np.random.default_rng(0), np.arange(1100, 2500, 4), 300


def band(centre, width):
    return np.exp(-(((nm - centre) / width) ** 2))


protein, water, starch = rng.uniform([8, 9, 55], [16, 15, 70], (count, 3)).T
absorbance = (
    np.outer(protein, 0.006 * band(2050, 25) + 0.008 * band(2180, 30))
    + np.outer(water, 0.02 * band(1450, 55) + 0.035 * band(1940, 50))
    + np.outer(starch, 0.002 * band(1200, 40) + 0.005 * band(2100, 70) + 0.004 * band(2320, 50))
)
scale, offset, tilt = rng.normal([1, 0.4, 0.2], [0.05, 0.08, 0.05], (count, 3)).T[..., None]
noise = rng.normal(0, 0.002, absorbance.shape)
spectra = pd.DataFrame(scale * absorbance + offset + tilt * (nm - 1100) / 1400 + noise, columns=nm)
measured = protein + rng.normal(0, 0.15, count)  # The laboratory errs too.
train, test = slice(0, 150), slice(150, None)

# %%
# ## The calibration
#
# The frame's columns are the wavelengths, so the model speaks in those. Partial least squares is the usual
# method, and we let it choose its number of components.
model = featlift.SignalRegressor().fit(spectra[train], measured[train], axis_name="wavelength, nm")
predicted = model.predict(spectra[test])
low, high = model.predict_interval(spectra[test], level=0.9).T
covered = np.mean((low <= measured[test]) & (measured[test] <= high))

pls = GridSearchCV(PLSRegression(scale=False), {"n_components": range(1, 13)})
pls.fit(spectra[train], measured[train])
answers = {"featlift": predicted, "partial least squares": pls.predict(spectra[test])}
errors = {name: np.mean((answer - measured[test]) ** 2) ** 0.5 for name, answer in answers.items()}
for name, error in errors.items():
    print(f"Root mean squared error of {name}: {error:.2f}% protein")
print(f"The 90% intervals are {np.mean(high - low):.2f} wide, and hold {covered:.0%} of the new samples.")

# %%
# ## Which wavelengths does it use?
#
# `relevance()` gives each wavelength's share in the variance of the predictions. Ask it of new samples.
relevance = pd.Series(model.explain(spectra[test]).relevance(), nm)
print(f"From 2,000 to 2,240 nm: {relevance.loc[2000:2240].sum():.0%}")

figure, axes = pyplot.subplot_mosaic("AC;BC", figsize=(9, 3.8), width_ratios=[3, 2], layout="constrained")
axes["A"].plot(nm, spectra[:20].T, color="grey", linewidth=0.5)
axes["A"].set(ylabel="absorbance")
axes["B"].plot(relevance)
axes["B"].set(xlabel="wavelength, nm", ylabel="relevance")
axes["C"].axline((12, 12), slope=1, color="grey", linewidth=0.8)
axes["C"].plot(measured[test], predicted, ".")
axes["C"].set(xlabel="protein by the laboratory, %", ylabel="protein by the model, %")
pyplot.show()

# %%
# ## What to conclude
#
# - With no preprocessing, the calibration is as good as partial least squares. Part of its error is the
#   laboratory's own, of 0.15.
# - It reads protein where protein absorbs. Relevance elsewhere would warn of a model that leans on something
#   which only went with protein in training, such as moisture.
# - The intervals hold for samples like those of training. Check them again on a new harvest or instrument.
