"""A screening study: unequal costs, categories, missing values and repeated visits.

    python examples/screening.py [--out FOLDER]

The patients are simulated, so this says nothing of any real disease. It needs matplotlib.
"""

import argparse
from pathlib import Path

import numpy as np

import separatrix as sx

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("--out", type=Path, default="screening", help="for the report and the model")
out = parser.parse_args().out
out.mkdir(parents=True, exist_ok=True)


def clinic_visits(n_patients, seed):
    """Return two visits of each patient. A frame from pandas or polars would serve as well."""
    rng = np.random.default_rng(seed)
    age = rng.uniform(40, 80, n_patients).round()
    smoking = rng.choice(["never", "former", "current"], n_patients, p=[0.5, 0.3, 0.2])
    family_history = rng.random(n_patients) < 0.15
    marker = rng.normal(size=n_patients)
    log_odds = -4.4 + 0.05 * (age - 60) + 1.0 * family_history + 2.2 * np.maximum(marker, 0)
    log_odds += 1.3 * (smoking == "current") + 0.5 * (smoking == "former")
    ill = rng.random(n_patients) < 1 / (1 + np.exp(-log_odds))

    patient = np.arange(n_patients).repeat(2)
    n = len(patient)
    measured = np.exp(1 + 0.6 * marker[patient] + rng.normal(0, 0.15, n)).round(2)
    visits = {
        "age": age[patient],
        "smoking": np.where(rng.random(n) < 0.08, None, smoking[patient]),
        "family_history": family_history[patient],
        "marker": np.where(rng.random(n) < 0.1, np.nan, measured),
        "clinic": rng.choice(["north", "east", "harbour"], n),
    }
    return sx.Table(visits), np.where(ill, "ill", "healthy")[patient], patient


X, y, patient = clinic_visits(1500, seed=0)
# The truth is in rows, "healthy" before "ill": a missed case costs twelve needless referrals.
loss = np.array([[0, 1], [12, 0]])

# Choose. Every family decides by the loss, and no patient is on both sides of a fold.
result = sx.compare(X, y, cv=10, groups=patient, loss=loss)
print(result, end="\n\n")
result.to_html(out / "comparison.html")

# Of the models that cannot be told from the best, take the one that is easiest to explain.
preferred = ["Logistic regression", "Additive logistic", "Tree", result.best]
name = next(name for name in preferred if name in result.tied)
print(f"Chosen: {name}", end="\n\n")
print(
    sx.calibration(result.test_labels, result.proba[name], bins=5, spacing="quantile"), end="\n\n"
)
curve = sx.roc(result.test_labels, result.proba[name])
print(f"The loss puts the threshold at 1/13 = {1 / 13:.3f}.")
print(f"A sensitivity of 90% would need {curve.threshold_for(sensitivity=0.9):.3f}.", end="\n\n")

# Fit it to everybody, and keep it.
sx.save(result.models[name].fit(X, y, groups=patient), out / "screening.model")

# Choosing flatters the chosen, so judge it on new patients. The intervals need one row of each.
model = sx.load(out / "screening.model")
X_new, y_new, _ = clinic_visits(3000, seed=1)
X_new, y_new = X_new[::2], y_new[::2]
verdicts = sx.confusion(y_new, model.predict(X_new))
print(verdicts, end="\n\n")
print("Where only 1 in 100 is ill:", verdicts.at_prevalence(0.01), sep="\n", end="\n\n")
usual = sx.confusion(y_new, model.estimator_.predict(X_new))
for rule, counts in {"by the loss": verdicts, "at 0.5": usual}.items():
    print(f"Cost per patient, deciding {rule}: {(counts.matrix * loss).sum() / len(y_new):.3f}")
