"""results/index.html: which studies it shows, and whether it is up to date."""

from typing import Any

from genvsdisc.study.cache.recipe import digest
from genvsdisc.study.config.project import RESULTS
from genvsdisc.study.planning.plan import Plan
from genvsdisc.study.publishing.folder import is_published
from genvsdisc.study.publishing.publication import INDEX, page_recipe, publication_key


def index_job(plan: Plan) -> dict[str, Any] | None:
    """What a new index is made from, or None if none is needed. It leaves out studies whose files are outdated."""
    keys = {}
    for name, study in plan.project.studies.items():
        if study.config.output is not None:
            continue
        if name in plan.studies:
            keys[name] = plan.studies[name].key
        elif study.folder.exists():
            key = publication_key(study, plan.planner.tasks(study), plan.planner)
            keys |= {name: key} if is_published(study.folder, key) else {}
    key = digest([keys, page_recipe(INDEX, plan.planner).lineage], 32)
    settled = all(study.up_to_date for study in plan.studies.values())
    if not keys or (settled and is_published(RESULTS, key)):
        return None
    return {"folder": str(RESULTS), "key": key, "studies": list(keys)}
