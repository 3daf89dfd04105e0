import re
import unicodedata

import numpy as np
import pandas as pd
import pytest

from genvsdisc.settings.errors import InputError
from genvsdisc.tables.cells import word_counts
from genvsdisc.tables.files import read_grid
from genvsdisc.tables.options import TableOptions

NOTES = ['Cough, "dry" cough', "No fever;\nno cough", "#1 concern: fever", "", "Dry skin", "fever again", "Rash on arm"]
TABLE = pd.DataFrame({"note": NOTES, "label": list("abababa"), "ward": list("xxyyzzz")})


def test_documents_become_word_counts(read):
    table = read(TABLE.to_csv(index=False), text="note", drop="on")
    counts = pd.DataFrame(table.X.toarray(), columns=table.feature_names)
    assert list(counts) == ["cough", "dry", "fever"]
    assert (counts.cough.tolist(), counts.fever.tolist()) == ([2, 1, 0, 0, 0, 0, 0], [0, 1, 1, 0, 0, 1, 0])
    assert table.described == {"ward": list("xxyyzzz")} and "1 document had no words" in " ".join(table.notes)


def test_a_word_of_one_document_and_other_free_text_are_not_stored(read):
    frame = TABLE.assign(note=[f"{note} MRN77{i}" for i, note in enumerate(NOTES)], mrn=range(9900, 9907))
    frame["history"] = [f"lives alone at number {i}" for i in range(7)]
    record = read(frame.to_csv(index=False), text="note").to_record()
    assert not re.search("mrn77|9903|alone", " ".join(x for x in record.values() if isinstance(x, str)).lower())


@pytest.mark.parametrize("words", ["रोटी दाल पानी", "சாப்பாடு பயணம்", "phở bún cơm", "饭 菜 汤", "می\u200cروم كِتَاب"])
@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_words_in_any_script_are_what_stands_between_the_spaces(words, form):
    _, found = word_counts([unicodedata.normalize(form, f"({words.replace(' ', ', ')}) ❤\ufe0f")])
    assert found == sorted(words.split())


def test_documents_without_spaces_are_refused(read, rng):
    documents = ["".join(rng.choice(list("米饭面条火车飞机"), 12)) for _ in range(20)]
    with pytest.raises(InputError, match=r"no word is in two documents.*put spaces"):
        read(pd.DataFrame({"text": documents, "label": list("ab") * 10}).to_csv(index=False), text="text")


def test_tabs_part_the_columns_however_many_commas_the_documents_have(read):
    lines = [f'{"ab"[i % 2]}\tWell, I said "no", twice, to number {i}' for i in range(20)]
    table = read("\n".join(["label\ttext", *lines]), text="text")
    assert table.X[:, [table.feature_names.index("twice")]].sum() == 20


def test_a_file_of_documents_alone_is_not_cut_at_their_spaces_or_commas(tmp_path):
    documents = ["A dry cough", "#1 worry", "Fever, then a rash"]
    (tmp_path / "new.csv").write_text("\n".join(["note", *documents, '"Dry, ""red"" skin"']))
    options = TableOptions(path=str(tmp_path / "new.csv"), label="label", text="note")
    assert read_grid(options.path, options, [], lambda record: "note" in record.filled).texts(0) == [
        *documents,
        'Dry, "red" skin',
    ]


def test_new_documents_are_counted_in_the_old_words():
    assert word_counts(["Fever and more fever"], ["rash", "fever"])[0].toarray().tolist() == [[0, 2]]


def test_a_table_of_nothing_but_free_text_points_to_the_flag(read):
    with pytest.raises(InputError, match="add --text note"):
        read(TABLE[["label", "note"]].to_csv(index=False))


@pytest.mark.parametrize(("column", "message"), [("label", "another use"), ("sign", "no words"), ("nite", "'note'")])
def test_a_wrong_column_is_refused(read, column, message):
    with pytest.raises(InputError, match=message):
        read(TABLE.assign(sign="!").iloc[:, ::-1].to_csv(index=False), text=column)


def test_copies_of_a_document_stay_together(read, rng):
    documents = [" ".join(f"w{k}" for k in rng.integers(200, size=12)) for _ in range(30)]
    frame = pd.DataFrame({"text": documents + documents[:4], "label": list("ab") * 17})
    assert np.array_equal(read(frame.to_csv(index=False), text="text").groups, [*range(30), *range(4)])
