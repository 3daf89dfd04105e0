import io

import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from genvsdisc.settings.errors import InputError

GENES = "gene,a,b,c,d\nG1,1,2,8,9\nG2,5,5,4,6\n"
SHEET = "id,label\nc,case\na,ctrl\nd,case\nb,ctrl\n"
TABS = GENES.replace(",", "\t")
FEATURE_COUNTS = """# Program:featureCounts v2.0.1; Command:"featureCounts" "-o" "out" "bam/a.bam" "bam/b.bam"
Geneid\tChr\tStart\tEnd\tStrand\tLength\tbam/a.bam\tbam/b.bam\tbam/c.sorted.bam\tbam/d.bam
G1\t1;1\t10;90\t50;99\t+;+\t51\t1\t2\t8\t9
G2\tX\t7\t70\t-\t64\t5\t5\t4\t6
"""
SAME = {
    "clean": (GENES, SHEET),
    "samples in rows": ("sample,G1,G2\na,1,5\nb,2,5\nc,8,4\nd,9,6\n", SHEET),
    "write.table": (TABS.removeprefix("gene\t"), SHEET),
    "write.csv": (GENES.removeprefix("gene"), '"","id","label"\n"1",c,case\n"2",a,ctrl\n"3",d,case\n"4",b,ctrl\n'),
    "make.names": (GENES.replace("a,b", "X01,b.2"), SHEET.replace("a,c", "01,c").replace("b,c", "b-2,c")),
    "numbered samples": (GENES.replace("a,b,c,d", "1,2,8,9"), "id,label\n8,case\n1,ctrl\n9,case\n2,ctrl\n"),
    "padded numbers": (GENES.replace("a,b,c,d", "1,01,001,1.0"), "id,label\n001,case\n1,ctrl\n1.0,case\n01,ctrl\n"),
    "featureCounts": (FEATURE_COUNTS, SHEET),
    "htseq-count": (TABS + "__no_feature\t900\t800\t700\t600\n", SHEET),
    "STAR": (TABS.replace("G1", "N_unmapped\t9\t8\t7\t6\nG1"), SHEET),
    "GCT": ("#1.2\n2\t4\nName\tDescription\ta\tb\tc\td\nG1\tone\t1\t2\t8\t9\nG2\ttwo\t5\t5\t4\t6\n", SHEET),
    "GEO": ('!Series_title\t"x"\n!Sample_geo_accession\ta\tb\tc\td\n!table_begin\n' + TABS + "!table_end\n", SHEET),
    "QIIME": ("# Constructed from biom file\n" + TABS.replace("gene", "#OTU ID"), SHEET),
    "title": ("Counts,May\n\n" + GENES, "Samples\n" + SHEET.replace(",", ";")),
    "labels in the table too": (GENES + "label,x,x,y,y\n", SHEET),
    "names in a later column": (GENES, "label,age,donor,run\ncase,1,p,c\nctrl,2,q,a\ncase,8,r,d\nctrl,9,s,b\n"),
    "names after row numbers": (GENES, "no,id,label\n1,c,case\n2,a,ctrl\n5,d,case\n4,b,ctrl\n"),
    "paths": (GENES.replace("a,b,c,d", r"C:\runs\a.raw,/data/b.mzML,c.d,d.CEL.gz"), SHEET),
    "totals": (GENES + "Total,6,7,12,15\n", SHEET),
    "parquet index": (pd.read_csv(io.StringIO(GENES), index_col=0).to_parquet(), SHEET),
}


@pytest.mark.parametrize("name", SAME)
def test_samples_are_joined_by_name(read, name):
    table = read(*SAME[name])
    assert (table.feature_names, table.class_names) == (["G1", "G2"], ["case", "ctrl"])
    assert_array_equal(table.X, [[1, 5], [2, 5], [8, 4], [9, 6]])
    assert_array_equal(table.y, [1, 1, 0, 0])


def test_unmatched_samples_are_listed_on_both_sides(read):
    table = read(GENES, SHEET.replace("d,case", "e,case"))
    assert table.class_counts == {"case": 1, "ctrl": 2}
    assert "does not name them: 'd'" in " ".join(table.warnings)
    assert "not in the table: 'e'" in " ".join(table.warnings)


def test_both_axes_matching_is_refused_until_settled(read):
    square = "x,a,b,c,d\na,1,2,3,4\nb,5,6,7,8\nc,9,1,2,3\nd,4,5,6,7\n"
    with pytest.raises(InputError, match=r"both.*--features-in"):
        read(square, SHEET)
    assert_array_equal(read(square, SHEET, features_in="rows").X, read(square, SHEET, features_in="columns").X.T)


@pytest.mark.parametrize(
    ("table", "sheet", "message"),
    [
        (GENES.replace("a,b,c,d", "p,q,r,s"), SHEET, "neither"),
        (GENES, "n,label,id,twin\nw,x,a,b\nx,y,b,a\ny,x,c,d\nz,y,d,c\n", "both 'id' and 'twin'"),
        ("n,G\n1,5\n2,7\n3,6\n", "id,label,order\np,x,2\nq,y,1\nr,x,3\n", "neither"),
        (GENES, SHEET + "a,case\n", "sheet: the sample 'a' appears more than once, at line 3 and line 6"),
        (GENES.replace("a,b", "a,a"), SHEET, "table: the sample 'a' .* column 2 and column 3"),
        (GENES.replace("4", "low"), SHEET, r"line 3, column 4 \('G2'\) holds 'low'"),
        (GENES, SHEET.replace("label", "kind"), "sheet: there is no column 'label'"),
    ],
)
def test_a_bad_join_is_refused(read, table, sheet, message):
    with pytest.raises(InputError, match=message):
        read(table, sheet)


def test_groups_come_from_the_sheet_and_drop_takes_genes_and_samples(read):
    sheet = "id,label,mouse\nc,case,m1\na,ctrl,m1\nd,case,m2\nb,ctrl,m2\n"
    table = read(GENES, sheet, group="mouse", drop=["G1", "d"])
    assert_array_equal(table.X, [[5], [5], [4]])
    assert_array_equal(table.groups, [0, 1, 0])
    assert_array_equal(table.positions, [3])
