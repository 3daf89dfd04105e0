"""results/index.html: which studies it shows, and whether it is up to date."""

from genvsdisc.settings.folders import RESULTS
from genvsdisc.study.cache.recipe import digest
from genvsdisc.study.execution.descriptions import IndexDescription
from genvsdisc.study.publishing.folder import is_published, is_unaltered, read_published


def shown_studies(index: IndexDescription) -> list[str]:
    """It leaves out those whose files are outdated."""
    return [
        name
        for name, key in index["studies"].items()
        if read_published(RESULTS / name)["key"] == key and is_unaltered(RESULTS / name, "headline.json")
    ]


def index_key(index: IndexDescription, shown: list[str]) -> str:
    studies = [(name, index["studies"][name], read_published(RESULTS / name)["pieces"]) for name in shown]
    return digest([studies, index["lineage"]], 32)


def is_current(index: IndexDescription) -> bool:
    return is_published(RESULTS, index_key(index, shown_studies(index)))
