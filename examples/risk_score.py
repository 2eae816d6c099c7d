"""A clinical risk score, validated and run as SQL

Who will be back in hospital within 30 days? A ward wants a score that fits on a card, evidence that it
works, and a query for its database. This needs the `sql` extra.
"""

# %%
# ## The data
#
# The stays are **simulated**, so we know the truth. The risk rises with age past 65, with earlier stays, with
# heart failure and with a low sodium. Pulse, weight and ward do not matter. A patient may have several stays,
# and a tenth of the stays have no sodium.
import sqlite3

import numpy as np
import pandas as pd
from matplotlib import pyplot

import featlift


def hospital(patients, seed):
    rng = np.random.default_rng(seed)
    people = pd.DataFrame(
        {
            "age": rng.integers(40, 95, patients),
            "weight": rng.normal(78, 14, patients).round(),
            "diagnosis": rng.choice(["heart failure", "pneumonia", "fracture", "stroke"], patients),
        }
    )
    stays = people.loc[people.index.repeat(rng.geometric(0.6, patients))].reset_index(names="patient")
    stays["earlier stays"] = stays.groupby("patient").cumcount()
    stays["sodium"] = rng.normal(138, 5, len(stays)).round()
    stays["pulse"] = rng.normal(80, 12, len(stays)).round()
    stays["ward"] = rng.choice(["east", "north", "west"], len(stays))
    log_odds = -3.4 + 0.05 * (stays.age - 65).clip(0) + 0.45 * stays["earlier stays"].clip(0, 3)
    log_odds += 1.0 * (stays.diagnosis == "heart failure") + 1.1 * (stays.sodium < 134)
    outcome = np.where(log_odds + rng.logistic(size=len(stays)) > 0, "readmitted", "home")
    stays["sodium"] = stays.sodium.mask(rng.random(len(stays)) < 0.1)
    return stays.drop(columns="patient"), outcome, stays.patient


X, y, patients = hospital(4000, seed=0)
print(f"{len(X):,} stays, of which {np.mean(y == 'readmitted'):.0%} ended in a readmission.")

# %%
# ## The score
#
# `max_terms` is the most rules that we will accept, and `interactions=0` keeps each to one column. A rule is
# kept only if it helps on stays that the search did not see. `groups` keeps a patient's stays together there.
card = featlift.SupportFeatureClassifier(max_terms=8, interactions=0).fit(X, y, groups=patients)
print(card.summary())

# %%
# The card has the four true causes, and nothing on pulse, weight or ward. It is the whole model: multiply
# each feature by its weight and add them to the bias, and that is the log odds.
#
# ## Does it work in another hospital?
#
# `held_out=True` scores the card as it is. We also score the default model, to see what being short costs.
new_X, new_y, new_patients = hospital(4000, seed=1)
checks = {"groups": new_patients, "held_out": True, "positive": "readmitted", "threshold": 0.15}
result = featlift.evaluate(card, new_X, new_y, **checks)

default = featlift.SupportFeatureClassifier().fit(X, y, groups=patients)
results = {"card": result, "default": featlift.evaluate(default, new_X, new_y, **checks)}
for key in ("auc", "calibration_slope", "sensitivity", "precision"):
    for name, each in results.items():
        found = each.measures["featlift"][key]
        print(f"{key:>17} of the {name:<7} {found.value:.2f} ({found.low:.2f} to {found.high:.2f})")

# %%
figure, (left, right) = pyplot.subplots(1, 2, figsize=(8, 3.2), layout="constrained")
bins = result.calibration
left.axline((0, 0), slope=1, color="grey", linewidth=0.8)
left.vlines(bins.predicted, bins.low, bins.high)
left.plot(bins.predicted, bins.observed, "o")
left.set(xlabel="predicted risk", ylabel="share readmitted", title="Calibration")

benefits = result.decision_curve.set_index("threshold")
right.plot(benefits["featlift"], label="call by the card")
right.plot(benefits["all"], label="call everyone")
right.set(xlim=(0, 0.4), ylim=(0, 0.14), xlabel="risk that is worth a call", ylabel="net benefit")
right.set_title("Decision curve")
right.legend()
pyplot.show()

# %%
# ## In the database
#
# The query reads gaps and unknown categories as `predict` does.
database = sqlite3.connect(":memory:")
new_X.to_sql("stays", database, index_label="stay")
scored = pd.read_sql(featlift.to_sql(card, "stays", dialect="sqlite", keep="stay"), database)
database.close()
print(scored.head(3))
print("The same as predict:", np.allclose(scored.probability_readmitted, card.predict_proba(new_X)[:, 1]))

# %%
# ## What to conclude
#
# - The card ranks new patients as well as the default model does, so here being readable costs nothing.
# - Its risks can be taken at their word: the points lie along the diagonal, and the slope is near 1.
# - If a follow-up call is worth making at a risk of 15%, calling by the card beats calling everyone or no
#   one, whose net benefit is zero. Most of those called would still have stayed at home: see the precision.
# - The second hospital was simulated like the first. A real one differs, so validate on its own patients.
