"""Held-out accuracy of a linear classifier."""

from collections.abc import Sequence

import numpy as np
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedGroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from scenebench.geometry.arrays import Bool, Float32, Int64

FOLDS = 5
_INVERSE_PENALTIES = (0.001, 0.03, 1.0)


def held_out(features: Float32, labels: Int64, groups: Sequence[str], seed: int) -> Bool:
    """Whether each row, [N], is classed rightly by a probe that saw nothing of its group.

    Scaling and the penalty are chosen inside each training fold.
    """
    right, members = np.zeros(len(labels), bool), np.unique(groups, return_inverse=True)[1]
    folds = StratifiedGroupKFold(FOLDS, shuffle=True, random_state=seed)
    for train, test in folds.split(features, labels, members):
        # With every component kept this is only a rotation, but it makes the fits far smaller.
        scaling = make_pipeline(StandardScaler(), PCA(svd_solver="full"))
        search = GridSearchCV(
            LogisticRegression(max_iter=1000), {"C": _INVERSE_PENALTIES}, cv=StratifiedGroupKFold(3)
        )
        with np.errstate(invalid="ignore"):  # features that never vary
            scaled = scaling.fit_transform(features[train].astype(np.float64))
        search.fit(scaled, labels[train], groups=members[train])
        right[test] = search.predict(scaling.transform(features[test])) == labels[test]
    return right
