import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from genvsdisc.settings.errors import InputError

WHO = np.repeat(np.arange(40), 4)
NAMES = np.char.add("P", WHO.astype(str))


def text(X, y, order=slice(None), **columns):
    return pd.DataFrame(X).round(3).add_prefix("m").assign(label=y, **columns).iloc[order].to_csv(index=False)


def visits(rng, who=WHO):
    return rng.normal(size=(who.max() + 1, 8))[who] + 0.5 * rng.normal(size=(len(who), 8))


def same_partition(first, second):
    return len(set(zip(first, second, strict=True))) == len(set(first)) == len(set(second))


@pytest.mark.parametrize("y", [WHO % 2, np.arange(160) % 2], ids=["one class each", "both classes each"])
@pytest.mark.parametrize("options", [{}, {"drop": "tag"}, {"id_column": "tag"}])
def test_subjects_under_any_name_stay_together_and_are_no_feature(read, rng, y, options):
    order = rng.permutation(160)
    table = read(text(visits(rng), y, order, tag=NAMES), **options)
    assert same_partition(table.groups, WHO[order]) and table.unit == "subject"
    assert (table.feature_names, table.warnings) == ([f"m{j}" for j in range(8)], [])


def test_subjects_are_found_in_a_sample_sheet_and_beside_documents(read, rng):
    samples = [f"s{i}" for i in range(160)]
    sheet = pd.DataFrame({"sample": samples, "label": WHO % 2, "origin": WHO * 7})
    table = read(pd.DataFrame(visits(rng).T, columns=samples).to_csv(), sheet.to_csv(index=False))
    assert same_partition(table.groups, WHO)
    styles = rng.dirichlet(np.full(60, 0.2), 40)
    documents = [" ".join(f"w{k}" for k in rng.choice(60, 30, p=styles[author])) for author in WHO]
    frame = pd.DataFrame({"text": documents, "label": WHO % 2, "by": NAMES})
    assert same_partition(read(frame.to_csv(index=False), text="text").groups, WHO)


def test_a_row_without_a_subject_is_its_own(read, rng):
    groups = read(text(visits(rng), WHO % 2, tag=np.where(np.arange(160) % 50, NAMES, ""))).groups
    assert len(set(groups)) == 44


@pytest.mark.parametrize(
    ("subjects", "alike", "flag"),
    [
        (WHO + 100, True, "numeric"),
        (NAMES, False, "categorical"),
        (np.char.add("m", (WHO % 6).astype(str)), True, "categorical"),
    ],
    ids=["numbers", "no likeness", "few"],
)
def test_a_column_that_only_may_name_subjects_is_refused_until_a_flag_says(read, rng, subjects, alike, flag):
    content = text(visits(rng) if alike else rng.normal(size=(160, 8)), WHO % 2, rng.permutation(160), tag=subjects)
    with pytest.raises(InputError, match=f"--group tag.*--{flag} tag"):
        read(content)
    assert len(set(read(content, group="tag").groups)) == len(set(subjects))
    for table in (read(content, **{flag: "tag"}), read(content, group="none")):
        assert table.groups is None and "tag" in table.feature_names


def test_many_codes_that_predict_the_class_are_a_feature(read, rng):
    code = rng.integers(0, 120, 1200)
    table = read(text(rng.normal(size=(1200, 2)), code % 2 ^ (rng.random(1200) < 0.05), icd=[f"K{k}" for k in code]))
    assert table.groups is None and len(table.levels[2]) == 120 and not table.warnings


@pytest.mark.parametrize("run", [40, 120])
@pytest.mark.parametrize("memory", [0.8, 1])
def test_rows_in_time_order_are_refused_also_when_only_a_date_gives_the_order(read, rng, run, memory):
    X, y = lfilter([1], [1, -memory], rng.normal(size=(240, 6)), axis=0), np.arange(240) // run % 2
    days = pd.date_range("2020-01-01", periods=240).strftime("%d/%m/%Y")
    for content in (text(X, y), text(X, y, rng.permutation(240), day=days)):
        with pytest.raises(InputError, match=r"autocorrelation.*--group"):
            read(content)
        assert read(content, group="none").groups is None
    assert not read(text(X, rng.permutation(y))).warnings


@pytest.mark.parametrize("keys", [["label"], ["m0"], ["label", "m0"]])
def test_a_sorted_table_is_ordinary(read, rng, keys):
    y = np.arange(300) % 3
    X = 2 * y[:, None] + rng.normal(size=(300, 1)) + 0.3 * rng.normal(size=(300, 5))
    table = read(text(X, y, pd.DataFrame({"label": y, "m0": X[:, 0]}).sort_values(keys).index, score=X[:, 1].round()))
    assert table.groups is None and not table.warnings
