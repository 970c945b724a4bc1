"""A study of some of its judges, so that they stand side by side on all the cases that they share."""

from collections.abc import Collection
from dataclasses import replace

from kappadesk.analysis.confidence import with_confidence
from kappadesk.domain.messages import gettext as _
from kappadesk.domain.refusal import Refusal
from kappadesk.domain.wording import quoted
from kappadesk.study.pairing import Pairing
from kappadesk.study.study import Study


def check_known(names: Collection[str], known: list[str]) -> None:
    if strange := [name for name in names if name not in known]:
        if known:
            sentence = _("No judge named “{name}” has labels. The judges are {known}.")
        else:
            sentence = _("No judge named “{name}” has labels. There is none yet.")
        raise Refusal("unknown_judge", sentence, name=strange[0], known=quoted(known))


def narrowed(study: Study, names: Collection[str]) -> Study:
    """With no names, the study as it is. Each judge keeps what it owes to the others, so no verdict changes."""
    check_known(names, [judge.name for judge in study.judges])
    if not names:
        return study
    pairing = Pairing(study)
    chosen = (with_confidence(study, one) for one in study.judges if one.name in names)
    return replace(study, judges=tuple(replace(one, rivals=pairing.rivals(one)) for one in chosen))
