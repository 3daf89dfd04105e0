"""A published folder, opened: its tables, and figures, LaTeX and predictions to order."""

import io
import json
import os
from collections.abc import Sequence
from functools import partial
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from genvsdisc.settings.errors import InputError, printable, suggest
from genvsdisc.study.cache.key import FORMAT, file_checksum
from genvsdisc.tables.words import listing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from genvsdisc.analysis.study import Analysis
    from genvsdisc.api.model import FinalClassifier
    from genvsdisc.api.replay import Replay


def load(folder: str | os.PathLike[str]) -> "Study":
    """Open a folder that a study or ``compare`` published, in this release or an earlier one. Nothing is computed.

    Parameters
    ----------
    folder : path
        Such as ``results/figure2``. It needs neither its config nor the cache.

    Returns
    -------
    Study
        An ``Answer`` if the study is of one table.

    Examples
    --------
    >>> import genvsdisc
    >>> study = genvsdisc.load("results/tiny")
    >>> sorted(study.metrics["estimator"].unique())
    ['logistic', 'means']
    """
    return (Answer if (Path(folder).expanduser() / "verdict.json").is_file() else Study)(folder)


class Study:
    """What a study published, read once: a later run does not change it. ``run`` and ``load`` return one.

    Parameters
    ----------
    folder : path
        The study's folder.

    Attributes
    ----------
    metrics, summary, comparisons, findings : DataFrame
        The tables of these names. So is any other that the study published, such as ``bounds``.
    tables : dict of str to DataFrame
        All of them, by name.
    headline, provenance : dict
        The files of these names: the findings and warnings in words, and where the numbers came from.

    Examples
    --------
    >>> import genvsdisc
    >>> study = genvsdisc.load("results/tiny")
    >>> len(study.summary.query("metric == 'error'"))
    4
    """

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder).expanduser().absolute()
        if not (self.folder / "provenance.json").is_file():
            inside = [path.parent.name for path in sorted(self.folder.glob("*/provenance.json"))]
            remedy = f"Name one inside it: {listing(inside)}." if inside else "Run the study, or check the path."
            raise InputError(f"{folder} is not the folder of a published study. {remedy}")
        try:
            self.provenance = json.loads((self.folder / "provenance.json").read_bytes())
            layout, self.name, published = (self.provenance[key] for key in ("format", "study", "published"))
        except (ValueError, KeyError, TypeError):
            raise InputError(f"{folder}/provenance.json is damaged. Run the study again to restore it.") from None
        if layout > FORMAT:
            raise InputError(f"{folder} was published by a later release, {self.provenance['version']}. Upgrade.")
        names = [name for name in published if name.endswith(".parquet") and "/" not in name]
        self.tables = {name.removesuffix(".parquet"): pd.read_parquet(self._checked(name)) for name in names}
        self.headline = json.loads(self._checked("headline.json").read_bytes())
        self._verdict = json.loads(self._checked("verdict.json").read_bytes()) if "verdict.json" in published else None

    def _checked(self, name: str) -> Path:
        if not (path := self.folder / name).is_file() or file_checksum(path) != self.provenance["published"][name]:
            raise InputError(f"{path} is missing, or not as it was published. Run the study again to restore it.")
        return path

    def __getattr__(self, name: str) -> pd.DataFrame:
        tables = vars(self).get("tables", {})
        if name not in tables:
            raise AttributeError(f"the study published no table {name!r}. {suggest(name, tables)}")
        return tables[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.tables]

    def plot(
        self,
        metric: str | None = None,
        x: str | None = None,
        hue: str = "estimator",
        col: str | None = None,
        y: str | None = None,
        **only: Any,
    ) -> "Figure":
        """Draw the means of any metric against any setting, with standard errors, as the published figures are drawn.

        Parameters
        ----------
        metric : str, optional
            The default is the one that the findings go by.
        x, hue, col : str, optional
            What the axis, the colours and the panels show: ``n``, ``estimator`` or a setting. Whatever else varies
            gets panels too, so that only seeds are averaged. ``x`` may also be a swept option, or arithmetic such as
            ``"n / p"``.
        y : str, optional
            A second such axis, which makes the figure a heat map.
        **only
            A value or a list for any column of ``metrics``, such as ``s=4``, to draw a part of the study.

        Returns
        -------
        matplotlib.figure.Figure
            To restyle through ``figure.axes``, or to save with ``figure.savefig``.

        Examples
        --------
        >>> import genvsdisc
        >>> figure = genvsdisc.load("results/tiny").plot("error", x="n", hue="estimator")
        >>> figure.axes[0].get_xlabel()
        'n (rows per class)'
        """
        from genvsdisc.report.figures.chart import draw
        from genvsdisc.report.figures.curves import means_chart
        from genvsdisc.report.figures.style import borrow_fonts, styled

        analysis = self._analysis(only)
        with styled():
            figure = draw(means_chart(analysis, metric or analysis.metric, x, hue, col, y))
            borrow_fonts(figure)
            # Ticks are made when they are first drawn, in the style of that moment.
            figure.draw_without_rendering()
        # Until pyplot has made a figure, a notebook does not know how to show one.
        vars(figure)["_repr_png_"] = partial(_png, figure)
        return figure

    def latex(
        self,
        metric: str | Sequence[str] | None = None,
        rows: str | Sequence[str] | None = None,
        columns: str | Sequence[str] = "estimator",
        **only: Any,
    ) -> str:
        """Write a table of means and standard errors for a paper. It needs the package booktabs.

        Parameters
        ----------
        metric : str or list of str, optional
            The default is the one that the findings go by.
        rows, columns : str or list of str
            Each of ``n``, ``estimator``, ``metric`` or a setting. Whatever else varies joins the rows, so that only
            seeds are averaged.
        **only
            A value or a list for any column of ``metrics``, such as ``n=[50, 100]``, to show a part of the study.

        Returns
        -------
        str
            A ``tabular``.

        Examples
        --------
        >>> import genvsdisc
        >>> print(genvsdisc.load("results/tiny").latex("error", rows="estimator", columns="n"))  # doctest: +ELLIPSIS
        % Mean ...
        Estimator & $n$ = 20 & $n$ = 40 \\\\
        ...
        """
        from genvsdisc.report.latex import summary_table

        listed = ([names] if isinstance(names, str) else list(names or ()) for names in (metric, rows, columns))
        return summary_table(self._analysis(only), *listed)

    def replay(self, estimator: str | None = None, seed: int = 0, **settings: Any) -> "Replay":
        """Return one cell's sample, truth and fits. The study must be up to date, with its config and cache.

        Parameters
        ----------
        estimator : str, optional
            The estimator whose fit is wanted. The default is all.
        seed : int
            The cell's seed.
        **settings
            ``n``, and any other setting that has several values in the study.

        Returns
        -------
        Replay
            With ``sample``, ``truth`` and ``fit``.

        Examples
        --------
        >>> import genvsdisc
        >>> cell = genvsdisc.load("results/tiny").replay("logistic", n=40, seed=3)
        >>> cell.sample.X.shape, cell.truth.shape, cell.fit.status
        ((80, 20), (20,), 'ok')
        """
        from genvsdisc.api.replay import replay

        return replay(self._unchanged(), self.provenance, estimator, seed, settings)

    def _analysis(self, only: dict[str, Any]) -> "Analysis":
        from genvsdisc.api.stored import stored_analysis

        return stored_analysis(self.tables, self.provenance, self._verdict, only)

    def _unchanged(self) -> Path:
        """Return the folder, if it still holds what was read."""
        now = Study(self.folder).provenance
        if any(now[key] != self.provenance[key] for key in ("config", "inputs", "code", "libraries")):
            raise InputError(f"another run has since published in {self.folder}. Open that with genvsdisc.load.")
        return self.folder

    def _sentences(self) -> tuple[list[str], list[str]]:
        answer = self.headline.get("answer", self.headline["findings"])
        findings = [line for finding in answer for line in finding.splitlines()]
        return findings, [f"Warning: {warning}" for warning in self.headline.get("warnings", [])]

    def __repr__(self) -> str:
        findings, warned = self._sentences()
        lines = [f"{self.headline['title']}: {self.headline['design']}", *warned, *findings]
        return "\n".join(map(printable, [*lines, f"See {self.folder / 'report.html'}"]))

    def _repr_html_(self) -> str:
        findings, warned = self._sentences()
        items = [f"<li><b>{escape(line)}</b></li>" for line in warned] + [f"<li>{escape(f)}</li>" for f in findings]
        # The classes keep a notebook from reading a label with $ in it as mathematics.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{escape(self.headline["title"])}</b><br>'
            f"{escape(self.headline['design'])}</p><ul>{''.join(items)}</ul><p><small>Tables: "
            f"{escape(', '.join(self.tables))}. The report is {escape(str(self.folder))}/report.html"
            "</small></p></div>"
        )


class Answer(Study):
    """The ``Study`` of one table, which also has a verdict and predicts. ``compare`` and ``load`` return one.

    Parameters
    ----------
    folder : path
        The study's folder.

    Attributes
    ----------
    verdict : dict
        The content of verdict.json, such as ``winner``, ``recommended``, ``sentence`` and ``warnings``.
    features : DataFrame
        What differs between the classes, with p-values and q-values.

    Examples
    --------
    >>> import genvsdisc
    >>> answer = genvsdisc.load("iris")
    >>> answer.verdict["classes"]
    {'0': 50, '1': 50, '2': 50}
    """

    @property
    def verdict(self) -> dict[str, Any]:
        return dict(self._verdict or {})

    def predict(
        self,
        table: Any,
        estimator: str | None = None,
        *,
        prevalence: float | None = None,
        threshold: float | None = None,
        **reading: Any,
    ) -> pd.DataFrame:
        """Apply a final fit to new rows, as ``genvsdisc predict`` does. It warns if they lie far from the old ones.

        Parameters
        ----------
        table : DataFrame, AnnData or path
            The new rows. Features are found by name, in any order.
        estimator : str, optional
            The default is the recommended one.
        prevalence, threshold : float, optional
            The positive class's share among such rows, and the probability from which a row is called positive. The
            defaults are the report's.
        **reading
            How to read a file, such as ``delimiter`` or ``id_column``.

        Returns
        -------
        DataFrame
            The identifier, ``prediction`` and ``probability_<class>``, under the index of a DataFrame that was
            given. Classes that are all whole numbers or truth values come back as such.

        Examples
        --------
        >>> import genvsdisc
        >>> from sklearn.datasets import load_iris
        >>> flowers = load_iris(as_frame=True).data
        >>> genvsdisc.load("iris").predict(flowers.iloc[[0, 60, 120]])["prediction"].tolist()
        [0, 1, 2]
        """
        from genvsdisc.api.model import predictions

        return predictions(self.model(estimator, prevalence=prevalence, threshold=threshold).model, table, reading)

    def model(
        self, label: str | None = None, *, prevalence: float | None = None, threshold: float | None = None
    ) -> "FinalClassifier":
        """Return a final model as a fitted scikit-learn classifier, which takes a DataFrame of raw columns.

        Parameters
        ----------
        label : str, optional
            The estimator. The default is the recommended one.
        prevalence, threshold : float, optional
            As for ``predict``.

        Returns
        -------
        FinalClassifier
            With ``predict``, ``predict_proba``, ``score`` and ``classes_``.

        Examples
        --------
        >>> import genvsdisc
        >>> from sklearn.datasets import load_iris
        >>> flowers, species = load_iris(return_X_y=True, as_frame=True)
        >>> genvsdisc.load("iris").model().score(flowers, species) > 0.9
        True
        """
        from genvsdisc.api.model import FinalClassifier
        from genvsdisc.study.audit.explanation import refuse_stale_fits
        from genvsdisc.study.compare.final_fits import load_model

        refuse_stale_fits(self._unchanged())
        return FinalClassifier(load_model(self.folder, label, prevalence, threshold))


class Results(dict[str, Study]):
    """The studies of a run, by name."""

    def _repr_html_(self) -> str:
        return "".join(study._repr_html_() for study in self.values())


def _png(figure: "Figure") -> bytes:
    figure.savefig(image := io.BytesIO(), format="png", dpi=110)
    return image.getvalue()
