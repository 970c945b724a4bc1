from dataclasses import replace

import numpy as np

from benchmarks.simulation import study_of
from kappadesk.study.cases import Column
from kappadesk.study.restriction import restricted


def test_a_part_with_no_case_has_no_groups_though_the_whole_has_copies():
    labels = np.array([0, 1, 1])
    whole = study_of(2, labels, [labels])
    whole = replace(whole, cases=replace(whole.cases, copy_of=Column.of([whole.cases.ids[0]] * 2 + [""])))
    assert restricted(whole, whole.judges[0], np.zeros(3, bool)).cases.groups.tolist() == []
