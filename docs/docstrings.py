"""A Griffe extension for the API page: a classifier takes its parameters from its method when it is imported."""

from pkgutil import resolve_name

import griffe


class ImportedDocstrings(griffe.Extension):
    def on_class_instance(self, *, cls, **_):
        if cls.path.startswith("genvsdisc.estimators.classifiers."):
            cls.docstring.value = resolve_name(cls.path).__doc__
