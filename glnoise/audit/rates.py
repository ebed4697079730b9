"""Shares of the labels, with intervals from the checks that were drawn at random.

What was checked is known. The random checks are a sample of the rest, in which all had one chance.
A model's guesses narrow the interval as far as they predict that sample (Angelopoulos et al.,
PPI++, https://arxiv.org/abs/2311.01453). A bad model leaves it as it is.
"""

import numpy as np
from scipy import special

from glnoise.analysis.intervals import ALPHA
from glnoise.audit.checks import Checks
from glnoise.audit.noise_model import Estimate

# With fewer of either outcome, a regression's variance cannot be trusted.
_FEWEST = 8
_MOST_GAIN = 2
# In a smaller sample, the value leans on the guesses as on so many more checks.
_GUESSED = 5
Number = np.ndarray | float


def share(
    is_hit: np.ndarray,
    guesses: np.ndarray,
    among: np.ndarray,
    checks: Checks,
    known: int | None = None,
) -> Estimate:
    """The share of the nodes `among` that are hits.

    Args:
      is_hit: `bool[N]`, which is read for checked nodes alone.
      guesses: `[N]`, each node's chance of being one, made without its verdict, or NaN.
      among: `bool[N]`, labelled nodes.
      checks: What was checked, and why.
      known: How many of the checked nodes count as hits, if not all that are.
    """
    known = int(is_hit[among & checks.is_checked].sum()) if known is None else known
    guesses, size = np.nan_to_num(guesses, nan=0.5), among.sum()
    rest, is_sample = guesses[among & ~checks.is_checked], among & checks.is_random
    if not len(rest):
        return Estimate(*[float(known / size)] * 3)
    hits, guessed, count = is_hit[is_sample], guesses[is_sample], float(is_sample.sum())
    if not count:
        return Estimate(float((known + rest.sum()) / size), float(known / size), 1.0)
    mean, slope, gain = hits.mean(), 0.0, 1.0
    value = (hits.sum() + _GUESSED * rest.mean()) / (count + _GUESSED)
    if min(hits.sum(), (~hits).sum()) >= _FEWEST and guessed.std() > 1e-6:
        slope = np.clip(np.cov(hits, guessed)[0, 1] / guessed.var(ddof=1), 0, 1.5)
        value = mean = np.clip(mean + slope * (rest.mean() - guessed.mean()), 0, 1)
        left = np.var(hits - slope * guessed, ddof=2)
        gain = np.clip(mean * (1 - mean) / max(left, 1e-9), 1, _MOST_GAIN)
    ends = np.array(_predicted(mean, count * gain, len(rest) * gain))
    # Suspects of later batches were in the pool of earlier draws. A sheet does not say which, so
    # the interval holds whether none were or all.
    if (is_suspect := among & checks.is_checked & ~checks.is_random).any():
        theirs = (is_hit - slope * (guesses - rest.mean()))[is_suspect].mean()
        shift = (mean - theirs) * is_suspect.sum() / (size - is_suspect.sum())
        ends, value = (ends + np.sort([0, shift])).clip(0, 1), value + shift / 3
    return Estimate(
        *(float((known + len(rest) * x) / size) for x in (np.clip(value, *ends), *ends))
    )


def confusion_bounds(
    labels: np.ndarray, checks: Checks, num_classes: int
) -> tuple[np.ndarray, np.ndarray]:
    """`[C, C]` ends of the share of each true class that is given each label."""

    def counts(nodes: np.ndarray) -> np.ndarray:
        cells = (checks.verdicts * num_classes + labels)[nodes & (labels >= 0)]
        return np.bincount(cells, minlength=num_classes**2).reshape(num_classes, -1)

    known, drawn = counts(checks.is_checked), counts(checks.is_random)
    rest = np.bincount(labels[(labels >= 0) & ~checks.is_checked], minlength=num_classes)
    sizes = drawn.sum(axis=0)
    # The members of a true class with this label, and with any other.
    these = known + rest * np.array(_predicted(drawn / sizes.clip(1), sizes, rest))
    sizes, rest = sizes.sum() - sizes, rest.sum() - rest
    ends = _predicted((drawn.sum(axis=1)[:, None] - drawn) / sizes.clip(1), sizes, rest)
    others = known.sum(axis=1)[:, None] - known + rest * np.array(ends)
    totals = these + others[::-1]
    fallback = np.stack([np.zeros(known.shape), np.ones(known.shape)])
    return tuple(np.divide(these, totals, out=fallback, where=totals > 0))


def _predicted(mean: Number, sample: Number, rest: Number) -> tuple[np.ndarray, np.ndarray]:
    """The interval of the share in the rest, whose own chance variation adds to the sample's."""
    count = sample * rest / np.maximum(sample + rest, 1)
    return clopper_pearson(mean * count, count)


def clopper_pearson(hits: Number, count: Number) -> tuple[np.ndarray, np.ndarray]:
    """The exact 95% interval of a binomial share."""
    low = np.where(hits > 0, special.betaincinv(hits, count - hits + 1, ALPHA / 2), 0)
    high = np.where(hits < count, special.betaincinv(hits + 1, count - hits, 1 - ALPHA / 2), 1)
    return low, high
