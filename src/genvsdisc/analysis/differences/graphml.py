"""The edges that differ as GraphML, which Cytoscape, Gephi, igraph and NetworkX read."""

import re
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import pandas as pd

from genvsdisc.analysis.verdict.record import LEVEL

_SHARED = ("p_value", "p_adjusted", "q_value", "unpenalised_difference", "correlation_first", "correlation_second")
_OWN = ("difference", "selection_frequency")
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def graphml(edges: pd.DataFrame, classes: list[str]) -> bytes:
    """All the network's features, and each edge that an estimator selects or whose q-value is below the level."""
    ends = ["feature_a", "feature_b"]
    own = edges.pivot(index=ends, columns="estimator", values=list(_OWN))
    notable = (own["difference"].abs() > 0).any(axis=1)
    own.columns = pd.Index([re.sub(r"\W", "_", f"{name} {estimator}") for name, estimator in own.columns])
    values = edges.groupby(ends)[list(_SHARED)].first().join(own).astype(float)
    root = Element("graphml", xmlns="http://graphml.graphdrawing.org/xmlns")
    keys = {"first_class": "graph", "second_class": "graph", "name": "node"} | dict.fromkeys(values.columns, "edge")
    for name, owner in keys.items():
        kind = "double" if owner == "edge" else "string"
        SubElement(root, "key", {"id": name, "for": owner, "attr.name": name, "attr.type": kind})
    graph = SubElement(root, "graph", edgedefault="undirected")
    for key, name in zip(keys, classes, strict=False):
        SubElement(graph, "data", key=key).text = _legal(name)
    for name in sorted(set(edges[ends].to_numpy().ravel())):
        SubElement(SubElement(graph, "node", id=_legal(name)), "data", key="name").text = _legal(name)
    for (a, b), row in values[notable | (values["q_value"] < LEVEL)].iterrows():
        edge = SubElement(graph, "edge", source=_legal(a), target=_legal(b))
        for key, value in row.dropna().items():
            SubElement(edge, "data", key=key).text = repr(float(value))
    indent(root)
    return tostring(root, encoding="utf-8", xml_declaration=True)


def _legal(text: str) -> str:
    return _NOT_XML.sub("\ufffd", text)
