"""A judge's batches: which are checked, which the verdict rests on, and what the spot checks found."""

from collections import Counter

from kappadesk.analysis.certification import alarm_stands
from kappadesk.analysis.report import BatchReport, JudgeReport, Report
from kappadesk.analysis.success import leading_label
from kappadesk.domain.messages import gettext as _
from kappadesk.domain.messages import ngettext
from kappadesk.domain.wording import paragraph, percent, whole_percent
from kappadesk.render.blocks import Block, Cell, Section, Text, Titles, drawer, estimate, number, numeric, table
from kappadesk.render.links import Links
from kappadesk.study.batch_titles import batch_title, quoted_batches
from kappadesk.study.batches import CROWD, RAW_SHARE_FROM

# A project may have thousands of batches, and a scale dozens of labels. The JSON report holds them all.
_MOST_BATCHES = 200
_MOST_LABELS = 3


def narrowed_to(report: Report, links: Links) -> list[Block]:
    if report.batch is None:
        return []
    text = _(
        "This report is narrowed to the batch “{batch}”: each verdict and its rates are for that batch. κ and the "
        "other figures are those of all the labels."
    )
    action = (_("Show all batches"), links.to_batch("")) if links else None
    return [Text(text.format(batch=batch_title(report.batch)), "wait", action)]


def coverage(judge: JudgeReport, links: Links, *, ask: bool = True) -> list[Block]:
    """What is said when the verdict does not rest on, or speak for, every batch. It may `ask` for spot checks."""
    blocks: list[Block] = []
    # Under "recalibrate" the next step is to mend the judge, not to check more of its work.
    if ask and judge.spot_check and judge.verdict != "recalibrate":
        filling = _("The batch “{batch}” is still filling, and will ask for its spot checks later.")
        waits = judge.spot_check.batch == links.filling
        blocks.append(Text(filling.format(batch=links.filling) if waits else judge.spot_check.text))
    standing = alarm_stands(judge)
    for alarm in judge.alarms[-2:]:
        if not (standing and alarm == judge.alarms[-1]):
            earlier = paragraph(_("An earlier verdict was ended."), alarm.text)
            blocks.append(Text(earlier, "quiet", disagreements(judge, alarm.batch, links)))
    if judge.human and judge.rests_on and set(judge.batches) != set(judge.rests_on):
        # Not a plural: in a language with one form, a single batch would read as a range.
        if len(judge.rests_on) == 1:
            rests = _("The verdict rests on the labels in the batch {first}.")
        else:
            rests = _("The verdict rests on the labels in {n:,} batches, from {first} to {last}.")
        first, last = quoted_batches(judge.rests_on[:1]), quoted_batches(judge.rests_on[-1:])
        rests = rests.format(n=len(judge.rests_on), first=first, last=last)
        blocks.append(Text(paragraph(rests, _spot_checks(judge)), "quiet"))
    return blocks


def _spot_checks(judge: JudgeReport) -> str:
    names = list(judge.batches)
    later = list(judge.batches.values())[names.index(judge.rests_on[-1]) + 1 :] if judge.rests_on[-1] in names else []
    counted, lost = sum(each.labelled for each in later), sum(sum(each.dropped.values()) for each in later)
    if not counted:
        waiting = ngettext(
            "A later batch has {n:,} spot check, which does not count yet.",
            "Later batches have {n:,} spot checks, and none counts yet.",
            lost,
        )
        return waiting.format(n=lost) if lost else ""
    found = _("Those in later batches are spot checks: the judge disagreed with people on {wrong:,} of {counted:,}.")
    uncounted = ngettext("{n:,} more was drawn and does not count.", "{n:,} more were drawn and do not count.", lost)
    wrong = sum(each.disagreements for each in later)
    return paragraph(found.format(wrong=wrong, counted=counted), uncounted.format(n=lost) if lost else "")


def disagreements(judge: JudgeReport, batch: str, links: Links) -> tuple[str, str] | None:
    return (_("Read the disagreements"), links.to_cases(list="batch", judge=judge.name, batch=batch)) if links else None


def section(report: Report, judge: JudgeReport, links: Links) -> Section | None:
    if len(judge.batches) < 2 and report.batch is None:
        return None
    labels, latest = _telling_labels(report, judge), list(judge.batches.items())[::-1][:_MOST_BATCHES]
    rows = (_row(judge, name, batch, labels, links) for name, batch in latest)
    bare = any(not batch.rates for batch in judge.batches.values())
    shares = (_("Share of “{label}”").format(label=label) for label in labels)
    titles: Titles = (_("Batch"), _("State"), *numeric(_("Cases"), _("Labels that count"), _("Disagreements"), *shares))
    caption = paragraph(
        _("The latest first. A checked batch’s shares are corrected by its own labels."),
        _("An unchecked one’s are the judge’s alone, and nothing vouches for them.") if bare else "",
        _("The JSON report lists the earlier ones.") if len(judge.batches) > len(latest) else "",
    )
    listing = table(titles, rows, caption, _("The latest {n:,} batches"))
    troubled = any(batch.state != "checked" for batch in judge.batches.values())
    hint = _("Which batches are checked, and what was found")
    return drawer(_("By batch"), hint, [listing], "batches" if links else "", opened=troubled or bool(report.batch))


def _telling_labels(report: Report, judge: JudgeReport) -> list[str]:
    """The one that the trend follows, then the commonest others but the very commonest: its share follows."""
    uses: Counter[str] = Counter()
    for batch in judge.batches.values():
        uses.update({label: round(share * batch.judged) for label, share in batch.judge_rates.items()})
    leading = leading_label(report.scale, report.policy)
    return [leading, *[label for label, _count in uses.most_common() if label != leading][1:_MOST_LABELS]]


def _row(judge: JudgeReport, name: str, batch: BatchReport, labels: list[str], links: Links) -> list[Cell]:
    role = _("in the verdict") if name in judge.rests_on else ""
    states = {
        "checked": Cell(_("checked"), role, tone="good" if judge.verdict == "trustworthy" else "plain"),
        "unchecked": Cell(_("partly checked") if batch.rates else _("unchecked"), tone="wait"),
        "alarm": Cell(_("alarm"), role, tone="bad"),
    }
    cases = links.to_cases(list="batch", judge=judge.name, batch=name) if batch.disagreements else ""
    lost = sum(batch.dropped.values())
    return [
        Cell(batch_title(name), href="" if links.batch else links.to_batch(name)),
        states[batch.state],
        number(batch.size),
        Cell(f"{batch.labelled:,}", _("{n:,} more drawn").format(n=lost) if lost else ""),
        Cell(f"{batch.disagreements:,}" if batch.labelled else "", href=cases),
        *(_share(batch, label) for label in labels),
    ]


def _share(batch: BatchReport, label: str) -> Cell:
    if rate := batch.rates.get(label):
        return estimate(rate.corrected, rate.ci95, whole_percent)
    alone = judge_alone(batch.judge_rates.get(label), batch.judged)
    return Cell(alone[1], _("judge alone")) if alone else Cell()


def judge_alone(share: float | None, judged: int) -> tuple[float, str] | None:
    """A judge's raw share of so many cases, as a number and in words, as a page may show it.

    "All 600 pass" would tell a reviewer the judge's label of the next case in their queue, so a share that leaves
    room for fewer than a handful of exceptions is given only as a bound.
    """
    if share is None or judged < RAW_SHARE_FROM:
        return None
    least, count = CROWD / judged, round(share * judged)
    if count < CROWD:
        return least, _("under {share}").format(share=percent(least))
    if judged - count < CROWD:
        return 1 - least, _("over {share}").format(share=percent(1 - least))
    return share, percent(share)
