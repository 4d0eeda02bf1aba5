"""What the page says of how a model was trained."""

from collections.abc import Mapping
from typing import Any

from spark_lda import plots
from spark_lda.reporting.contents import Contents, Verdict, formatted
from spark_lda.storage.saved import Saved

_LABELS = {
    "sweeps": "sweeps",
    "log_likelihood": "log-likelihood a token",
    "cross_entropy": "held-out bits",
    "npmi": "mean NPMI",
    "senses_per_target": "senses a target",
}
_LEAST_GAIN = 0.005  # bits; less would be shown as 0.00


def add(saved: Saved, contents: Contents) -> None:
    metrics = saved.manifest["metrics"]
    contents.verdict = verdict(metrics)
    contents.training = formatted({label: metrics.get(name) for name, label in _LABELS.items()})
    _add_plots(saved, contents)


def verdict(metrics: Mapping[str, Any]) -> Verdict:
    sweeps, level, gain = (metrics[n] for n in ("sweeps", "level_from_sweep", "doubling_gain"))
    if level:
        advice = f"The fit levelled off by sweep {level:,} of {sweeps:,}. More would gain little."
        return Verdict(True, "It trained long enough.", advice)
    rerun = f"Run the job again with --sweeps {2 * sweeps}"
    if gain is None or gain < _LEAST_GAIN:
        advice = f"After {sweeps:,} sweeps, the fit was not yet seen to level off. {rerun}."
        return Verdict(False, "It may need more training.", advice)
    advice = f"{rerun}, which would gain about {gain:.2f} bits a token."
    return Verdict(False, f"It was still improving after {sweeps:,} sweeps.", advice)


def _add_plots(saved: Saved, contents: Contents) -> None:
    """Those that show how the model was trained."""
    metrics, trace = saved.manifest["metrics"], saved.table("trace").to_pydict()
    # The first sweeps are so far below the rest that they would flatten the curve.
    start = min(2, len(trace["sweep"]) // 5)
    sweeps, level = trace["sweep"][start:], metrics["level_from_sweep"]
    title = f"Levelled off by sweep {level}" if level else "Not yet seen to level off"
    fit, labels = trace["leave_one_out"], ("sweep", "bits for a token left out")
    if None in fit:  # Such a run levelled off by its log-likelihood.
        fit, labels = trace["log_likelihood"], ("sweep", "log-likelihood a token")
    marks = {"levelled off": level} if level else {}
    contents.plots[title] = plots.line(sweeps, fit[start:], labels, marks=marks)
    if metrics["cross_entropy"] is not None:
        labels = ("sweep", "bits")
        contents.plots["Held-out cross entropy"] = plots.line(
            sweeps, trace["cross_entropy"][start:], labels
        )
    if curve := metrics.get("cross_entropy_by_k"):
        ks, bits = ([point[name] for point in curve] for name in ("k", "cross_entropy"))
        levels = {
            "all classes": metrics["cross_entropy"],
            "Kneser-Ney": metrics["kneser_ney_cross_entropy"],
        }
        contents.plots["Keeping a relation's top k classes"] = plots.line(
            ks, bits, ("k", "held-out bits"), levels
        )
    if avgpr := metrics.get("avgpr"):
        title = f"How sharply {'senses' if saved.has('senses') else 'words'} pick their topics"
        contents.plots[title] = plots.line(range(1, len(avgpr) + 1), avgpr, ("N", "avgpr@N"))
    if saved.has("topic_choices"):
        choices = saved.table("topic_choices").to_pydict()
        marks = {"chosen": saved.manifest["settings"]["topics"]}
        for column, label in plots.CHOICES.items():
            if None not in choices[column]:
                xs, ys = choices["topics"], choices[column]
                plot = plots.line(xs, ys, ("topics", label), marks=marks, is_log=True)
                contents.plots[f"Trials: {label}"] = plot
