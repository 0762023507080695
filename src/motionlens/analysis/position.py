"""Where in the pooled features the object's position is (Tables 11, 16 and 17)."""

from collections.abc import Iterator

import numpy as np
from sklearn.decomposition import PCA
from sklearn.feature_selection import r_regression
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from motionlens.analysis.deltas import anova
from motionlens.analysis.measures import Array, Finding, Key, Measure, reweightings
from motionlens.analysis.protocol import COMPONENTS, REMOVALS
from motionlens.analysis.store import Store
from motionlens.motion.tracks import centres, fused


class Frames:
    """A tap's features, a row for each frame. Reversed clips repeat frames, and are left out."""

    def __init__(self, store: Store, tap: str) -> None:
        forwards = ~store.clips["backwards"].to_numpy()
        states, clips = store.read(tap)[forwards], store.clips[forwards]
        steps = states.shape[1]
        tracks = [fused(store.examples[row].track or (), steps) for row in clips.index]
        self.features = np.concatenate(states).astype(float)
        self.centres = centres(np.concatenate(tracks))
        self.rows = clips.loc[clips.index.repeat(steps)]
        self.fitting = ~self.rows["held_out"].to_numpy()

    def r_squared(self, features: Array) -> list[Measure]:
        """Measure held-out R^2 for x and y, by the ridge regression of appendix D.3.2."""
        ridge = make_pipeline(StandardScaler(), Ridge(alpha=1.0))
        ridge.fit(features[self.fitting], self.centres[self.fitting])
        true, scenes = self.centres[~self.fitting], self.rows["scene"][~self.fitting]
        weights = reweightings(scenes).astype(float)
        weights /= weights.sum(axis=1, keepdims=True)
        errors = weights @ (ridge.predict(features[~self.fitting]) - true) ** 2
        variances = weights @ true**2 - (weights @ true) ** 2
        return [Measure(axis, scenes.nunique()) for axis in (1 - errors / variances).T]


def position(domain: str, store: Store) -> Iterator[Finding]:
    for tap in "projector", "encoder":
        frames = Frames(store, tap)
        for axis, measure in zip("xy", frames.r_squared(frames.features), strict=True):
            yield Key(f"R2 {axis}", domain, tap), measure
    for variant, kept, variance in _subspaces(frames):
        key = Key("R2 x", domain, "encoder", variant=variant)
        if kept is None:
            rows, width = frames.features[frames.fitting].shape
            cause = f"{variant} is empty: {rows} fitted frames of width {width} are too few"
            yield from ((x, Measure.empty(cause)) for x in (key, key._replace(name="variance")))
        else:
            yield key, frames.r_squared(kept)[0]
            yield key._replace(name="variance"), Measure.plain(variance)


def _subspaces(frames: Frames) -> Iterator[tuple[str, Array | None, float]]:
    """Yield the top components alone, then each removal, with the variance kept or removed."""
    features, fitted = frames.features, frames.features[frames.fitting]
    pca = PCA().fit(fitted)
    scores, rank = pca.transform(features), min(len(fitted) - 1, fitted.shape[1])
    for count in COMPONENTS:
        explained = pca.explained_variance_ratio_[:count].sum()
        yield f"Top-{count}", scores[:, :count] if count <= rank else None, explained

    by_dimension = fitted.var(axis=0) / fitted.var(axis=0).sum()
    rankings = {
        "Pos-corr removal": np.abs(r_regression(fitted, frames.centres[frames.fitting, 0])),
        "Obj-disc removal": anova(fitted, frames.rows["identity"].to_numpy()[frames.fitting]),
    }
    for removal, counts in REMOVALS.items():
        for count in counts:
            if removal in rankings:
                order, available = np.argsort(-rankings[removal]), fitted.shape[1]
                kept, removed = features[:, order[count:]], by_dimension[order[:count]].sum()
            else:
                kept, available = features - scores[:, :count] @ pca.components_[:count], rank
                removed = pca.explained_variance_ratio_[:count].sum()
            yield f"{removal} of {count}", kept if count < available else None, removed
