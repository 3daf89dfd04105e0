"""The forecast of the learning curve: its constants from the development pilots, and its record on the others.

The truth is the same estimator, fitted and calibrated on two or four times the pilot's rows.
"""

import numpy as np
import pandas as pd

from genvsdisc.analysis.verdict import forecast


def _with_truth(pilots: pd.DataFrame) -> pd.DataFrame:
    return pilots.dropna(subset=["curve", "truth 2", "truth 4"])


def fit_constants(pilots: pd.DataFrame) -> tuple[float, ...]:
    """Least squares at both growths, with equal weight on the error of the AUC and on that of the gain."""
    auc, optimism, uncertainty = np.transpose([curve.predictors for curve in pilots["curve"]])
    truths = {growth: np.array([own["auc"] for own in pilots[f"truth {growth}"]]) for growth in (1, 2, 4)}
    columns = np.column_stack([optimism, -uncertainty * auc, uncertainty])
    design = np.vstack([columns * (1 - 1 / growth) for growth in (2, 4)])
    gains = np.concatenate([truths[growth] - (auc + truths[1]) / 2 for growth in (2, 4)])
    of_optimism, of_way, product = np.linalg.lstsq(design, gains)[0]
    return tuple(np.round([of_optimism, of_way, product / of_way], 2).tolist())


def record(pilots: pd.DataFrame) -> dict[str, float]:
    def forecast_of(metric: str, growth: int) -> np.ndarray:
        return np.array([list(curve.at(metric, growth).values()) for curve in pilots["curve"]]).T

    def truth(metric: str, growth: int) -> np.ndarray:
        return np.array([own[metric] for own in pilots[f"truth {growth}"]])

    now, ahead = np.array([curve.scores["auc"]["estimate"] for curve in pilots["curve"]]), forecast_of("auc", 4)[0]
    gain = truth("auc", 4) - truth("auc", 1)
    unchanged = np.linalg.norm(now - truth("auc", 4))
    found = {
        "pilots": len(pilots),
        "RMS error of the AUC": np.sqrt(np.mean((ahead - truth("auc", 4)) ** 2)),
        "over that of no change": np.linalg.norm(ahead - truth("auc", 4)) / unchanged,
        # The present estimate's own noise stays in any forecast that starts from it.
        "the same if the gain were known": np.linalg.norm(now - truth("auc", 1)) / unchanged,
        "the same for the gain": np.linalg.norm(ahead - now - gain) / np.linalg.norm(gain),
        "said to have levelled off": np.mean(
            level := np.array([curve.levelled_off("auc") for curve in pilots["curve"]])
        ),
        "of these, truly gain under 0.02": np.mean(gain[level] < 0.02),
        "of these, mean gain": np.mean(gain[level]),
    }
    level = np.array([curve.levelled_off("error") for curve in pilots["curve"]]) & (pilots["metric"] == "error")
    falls = (truth("error", 1) - truth("error", 4))[level]
    found |= {
        "the same by error": level.sum(),
        "under 0.02": np.mean(falls < 0.02),
        "mean": falls.mean(),
    }
    for metric, sign in (("auc", -1), ("error", 1)):
        # The error is forecast only where the verdict goes by it.
        printed = (pilots["metric"] == "error").to_numpy() | (metric == "auc")
        estimates, lows, highs = np.hstack([forecast_of(metric, growth)[:, printed] for growth in (2, 4)])
        truths = np.concatenate([truth(metric, growth)[printed] for growth in (2, 4)])
        found[f"covers {metric}"] = np.mean((lows <= truths) & (truths <= highs))
        # With these as targets, --target names two and four times the rows.
        found[f"{metric} at an even chance"] = np.mean(sign * truths <= sign * estimates)
        found[f"{metric} all but certain"] = np.mean(truths >= lows if sign < 0 else truths <= highs)
    return found


def forecasts(halves: dict[str, pd.DataFrame]) -> bool:
    constants = fit_constants(_with_truth(halves["development"]))
    print(f"The development pilots give OF_OPTIMISM, OF_WAY, USUAL_AUC = {constants}.")
    records = {
        f"{half}{among}": record(_with_truth(own))
        for half, pilots in halves.items()
        for among, own in (("", pilots), (", recommended", pilots[pilots["recommended"]]))
    }
    print(pd.DataFrame(records).round(3).to_string())
    untuned = _with_truth(pd.concat([halves["confirmation"], halves["replication"]], ignore_index=True))
    judged = record(untuned)
    both = {"untuned": judged, "untuned, recommended": record(untuned[untuned["recommended"]])}
    print(pd.DataFrame(both).round(3).to_string())
    return bool(
        np.allclose(constants, (forecast.OF_OPTIMISM, forecast.OF_WAY, forecast.USUAL_AUC), atol=0.02)
        and judged["over that of no change"] <= 0.8
        and judged["the same for the gain"] <= 1
        and all(
            judged[f"covers {x}"] >= 0.9 and abs(judged[f"{x} at an even chance"] - 0.5) <= 0.1
            for x in ("auc", "error")
        )
    )
