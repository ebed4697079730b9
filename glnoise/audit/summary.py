"""An audit's findings in words."""

from typing import TYPE_CHECKING

from glnoise.audit.advice import Advice
from glnoise.audit.noise_model import Estimate

if TYPE_CHECKING:
    from glnoise.audit.findings import Audit

_CHOICES = {
    "clean": "Advice: check labels.",
    "label": "Advice: label more nodes.",
    "neither": "Advice: neither checking nor labelling would gain accuracy.",
    "cannot tell": "Advice: the data cannot tell whether checking or labelling gains more.",
}


def sentences(found: "Audit") -> list[str]:
    if not found.has_learned:
        nothing = (
            "The audit has learned nothing: it predicts these labels no better than"
            " chance. It names no suspects and gives no noise rate or advice. The labels may"
            " be random, too few, or unrelated to this graph."
        )
        return [*found.remarks, nothing]
    rate, best = found.noise_rate, found.backbones.iloc[0]
    estimate = (
        f"Estimated noise rate: at least {rate.low:.1%} (95% bound). Errors that the graph shows"
        f" come to about {rate.value:.1%}. Errors that follow the features, such as a language"
        " model's or a rule's, cannot be seen from the labels alone, so the rate may be far higher."
    )
    count, judged = found.suspects["flagged"].sum(), found.suspects["score"].count()
    flagged = f"Flagged: {count:,} of {judged:,} labels."
    if not rate.low:
        flagged += " None is shown to be wrong: take the ranking as an order in which to check."
    return [
        *found.remarks,
        flagged,
        estimate,
        f"The backbone that suits this graph best is {best['backbone']!r}. Without seeing a node's"
        f" label, it agrees with {best['agreement']:.1%} of them.",
        *([_advice(found.advice, found.curve_backbone)] if found.advice else []),
    ]


def _advice(advice: Advice, backbone: str | None) -> str:
    def points(gain: Estimate) -> str:
        return "{:+.1f} [{:+.1f}, {:+.1f}]".format(*(100 * x for x in gain))

    return (
        f"{_CHOICES[advice.choice]} Checking the top {advice.checks:,} suspects would correct about"
        f" {advice.errors:,.0f} labels and gain {points(advice.cleaning)} points of accuracy."
        f" {advice.new_labels:,} new labels, as noisy as the others, would gain"
        f" {points(advice.labelling)}. The difference is {points(advice.difference)}. These figures"
        f" are for the backbone {backbone!r}. Brackets give 95% intervals."
    )
