"""Recipes, made from the code and files as they are now."""

from dataclasses import asdict, dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from genvsdisc.core.source_code import Closure, closure, visit
from genvsdisc.study.cache.libraries import library_versions
from genvsdisc.study.cache.recipe import Recipe, file_checksum
from genvsdisc.study.cache.store import Cells
from genvsdisc.study.config.project import Estimator, Scenario
from genvsdisc.study.planning.defaults import PENALTY, in_play

ONE_CELL: Cells = {0: frozenset([0])}
_STAGES = "genvsdisc.study.stages"
_ADAPTER = "genvsdisc.methods.classifier.fit_classifier"
_JUDGE = "genvsdisc.evaluation.oracle.judge"


@dataclass(frozen=True, eq=False)
class Task:
    """``kind`` is table, test, data, samples, fits, final, edges, metrics, added (more metrics), bounds or survey."""

    kind: str
    recipe: Recipe
    cells: Cells
    scenario: Scenario
    estimator: Estimator | None = None

    def __str__(self) -> str:
        what = f"{self.kind} of {self.estimator.label}" if self.estimator else self.kind
        return ", ".join([what, *(f"{key} = {value}" for key, value in self.scenario.columns.items())])


class Recipes:
    """Reads each module and file once. A ``function`` is named from the folder of the stages."""

    def __init__(self, seed: int) -> None:
        self.seed = seed
        self.code, self._visit = cache(self._code), cache(visit)
        self.names = cache(lambda function, *objects: self._reached(f"{_STAGES}.{function}", *objects).names)
        self._checksum = cache(file_checksum)

    def fits(
        self, function: str, estimator: Estimator, settings: dict[str, Any], kept: dict[str, Recipe], **upstream: Recipe
    ) -> Recipe:
        code = {"path": estimator.path}
        penalty = {name: value for name, value in asdict(estimator.penalty).items() if name not in ("seed", "judge")}
        if estimator.penalty.form == "oracle":
            code["judge"] = _JUDGE
        if estimator.command:
            # Its own stage goes through the usual one.
            settings = {"command": estimator.command, "returns": estimator.returns} | settings
            code["stage"], function = f"{_STAGES}.{function}", "command.batches.fit_cells"
        elif estimator.built_in:
            penalty = in_play(penalty, PENALTY, self.names(function, *code.values()))
        else:
            # Not all of a user's code can be read beforehand, so it may read any of the penalty.
            code["adapter"] = _ADAPTER
        settings = code | {"penalty": penalty, "options": estimator.options} | settings
        made = self.recipe("fit", function, settings, estimator.files, kept, None, **upstream)
        return replace(made, timeout=estimator.timeout)

    def recipe(
        self,
        stage: str,
        function: str,
        settings: dict[str, Any],
        files: dict[str, Path] | None = None,
        shortcuts: dict[str, Recipe] | None = None,
        home: Path | None = None,
        **upstream: Recipe,
    ) -> Recipe:
        function = f"{_STAGES}.{function}"
        # Stages import these by name, which is what keeps one method out of another's lineage.
        named = [function, *(settings[key] for key in ("path", "adapter", "judge", "stage") if key in settings)]
        code, libraries = self.code(*named)
        if settings.get("bundled"):
            libraries = libraries | library_versions(["sklearn"])
        inputs = {role: self._checksum(path) for role, path in (files or {}).items()}
        paths = {role: str(path) for role, path in (files or {}).items()}
        folder = str(home or next(iter(upstream.values())).home)
        timeout = upstream["fits"].timeout if "fits" in upstream else None
        return Recipe(
            stage, function, settings, code, libraries, inputs, upstream, paths, shortcuts or {}, folder, timeout
        )

    def _code(self, *objects: str) -> tuple[dict[str, str], dict[str, str]]:
        """The fingerprints and library versions behind some import paths."""
        reached = self._reached(*objects)
        return reached.fingerprints, library_versions(reached.packages)

    def _reached(self, *objects: str) -> Closure:
        return closure([*objects, *(path.rpartition(".")[0] for path in objects)], self._visit)
