"""From the spellings that files hold to labels on a scale."""

import json
import shlex
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from kappadesk.domain.messages import gettext as _
from kappadesk.domain.messages import ngettext
from kappadesk.domain.refusal import Refusal
from kappadesk.domain.regex import regex
from kappadesk.domain.scale import (
    MAX_LABELS,
    NOT_APPLICABLE,
    UNKNOWN,
    Scale,
    fold,
    is_placeholder,
    look_like_grades,
    may_be_meant,
    number,
    says_cant_tell,
    says_not_applicable,
    seen,
)
from kappadesk.files.errors import FileError, FileNote, listing, quote
from kappadesk.files.layout import Layout
from kappadesk.files.options import Options

# How often each (kind, spelling) occurs.
Uses = Counter[tuple[str, str]]
# What scripts write in place of the label when the call or the parsing fails.
_FAILURE = regex(
    r"((api|parse|parsing|judge|grader|json)[ _-]?(error|fail(ed|ure))|error|exception|time[d _]*out)([:( ].*)?"
)
# A rater with fewer labels than this may by chance use none that the others do.
_TELLING = 10
MAP = "--map SPELLING=LABEL"


class Settled(NamedTuple):
    scale: Scale
    # Whether a person or an export gave it. Otherwise it was made of the labels found.
    given: bool
    from_export: bool = False


def count_spellings(layouts: Iterable[Layout]) -> Uses:
    """Empty cells aside."""
    counts: Uses = Counter()
    for layout in layouts:
        for answers in layout.answers:
            for (kind, _rater, spelling), count in answers.uses.items():
                counts[kind, spelling] += count
    return Counter({pair: count for pair, count in counts.items() if seen(pair[1])})


def describe(scale: Scale) -> str:
    """A scale as the `scale` column of an export holds it."""
    return json.dumps({"labels": scale.labels, "ordinal": scale.ordinal}, ensure_ascii=False)


def is_described(layouts: list[Layout], scale: Scale) -> bool:
    """Whether an export among the files has a scale of just these labels."""
    described = _described(layouts)
    return described is not None and set(described.labels) == set(scale.labels)


def _synonyms(layouts: list[Layout]) -> dict[str, Sequence[str]]:
    return {word: meanings for layout in layouts for word, meanings in layout.sheet.synonyms.items()}


def _described(layouts: list[Layout]) -> Scale | None:
    for layout in layouts:
        for row, cell in layout.scale_cells():
            try:
                value = json.loads(cell)
                scale = Scale(tuple(value["labels"]), value["ordinal"] is True)
                scale.check(kept=scale.labels)
            except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
                sentence = _("{cell} describes no scale. Empty that cell.")
                raise layout.sheet.error(row, "bad_scale_cell", sentence, cell=quote(cell)) from None
            return scale
    return None


def _mapped(options: Options) -> dict[str, str]:
    return {
        fold(stray): label for own in (options.earlier.spellings, options.spellings) for stray, label in own.items()
    }


def held_to(scale: Scale | None, options: Options) -> Options:
    """The options for a criterion that a project has, on this scale, which files cannot change."""
    if scale is None:
        return options
    matched = [scale.match(label) for label in options.scale.labels] if options.scale else scale.labels
    alike = tuple(matched) == scale.labels if scale.ordinal else set(matched) == set(scale.labels)
    if not alike or (options.nominal if scale.ordinal else options.ordinal):
        ordinal = _("The project’s scale is ordinal, {labels}, and stays so. Leave the scale out.")
        nominal = _("The project’s scale is nominal, {labels}, and stays so. Leave the scale out.")
        raise FileError("scale_fixed", ordinal if scale.ordinal else nominal, labels=listing(scale.labels))
    return replace(options, scale=scale, nominal=not scale.ordinal)


def settle(layouts: list[Layout], counts: Uses, options: Options) -> Settled:
    """The given scale, else an export's own, else the labels that people and the truth (or else judges) used."""
    described = _described(layouts)
    if options.scale:
        try:
            options.scale.check(kept=options.scale.labels)
        except Refusal as error:
            raise FileError(error.code, "{sentence}", sentence=str(error)) from None
        return Settled(Scale(options.scale.labels, options.scale.ordinal or options.ordinal), True, bool(described))
    if described:
        return Settled(Scale(described.labels, described.ordinal or options.ordinal), True, True)
    references = {pair: count for pair, count in counts.items() if pair[0] != "judge"}
    if options.cut and not references:
        steps = 2 if options.cut == "auto" else len(options.cut) + 1
        return Settled(Scale(options.cut_labels or tuple(map(str, range(steps))), options.ordinal or steps > 2), True)
    mapped = _mapped(options)
    # Beside "+", a "-" is a label.
    signed = any(spelling.strip() == "+" for _kind, spelling in counts)
    forms: Counter[str] = Counter()
    for (kind, spelling), count in (references or counts).items():
        if kind == "judge" and fold(spelling) not in mapped and _FAILURE.fullmatch(fold(spelling[:200])):
            continue
        if fold(spelling) in mapped or not is_placeholder(spelling) or (signed and "-" in spelling):
            forms[mapped.get(fold(spelling), spelling)] += count
    # Only the desk's own words are taken for its answer: rubrics often have “Not applicable” as a class.
    classes = Counter({form: n for form, n in forms.items() if fold(form).strip("()") != NOT_APPLICABLE.strip("()")})
    forms = classes if len(Scale.found_in(classes).labels) > 1 or NOT_APPLICABLE in forms else forms
    classes = Counter({form: n for form, n in forms.items() if not says_cant_tell(form)})
    forms = classes if len(Scale.found_in(classes).labels) > 1 else forms
    for word, meanings in _synonyms(layouts).items():
        if any(fold(form) in map(fold, meanings) for form in forms if fold(form) != fold(word)):
            forms.pop(word, None)
    return Settled(Scale.found_in(forms, options.ordinal), False)


def complete(layouts: list[Layout], counts: Uses, settled: Settled, options: Options, notes: list[str]) -> Scale:
    """The scale with its order decided and the grades that only judges used. Where it may be a misreading, ask."""
    scale = settled.scale
    files = ", ".join(dict.fromkeys(layout.sheet.name for layout in layouts if layout.answers))
    if not settled.given:
        _check_found(layouts, counts, scale, options, files, notes)
    if scale.ordinal or options.nominal or settled.from_export:
        return scale
    mapped = _mapped(options)
    likeness = scale.looks_ordered(mapped.get(fold(text), text) for kind, text in counts if kind == "judge")
    if likeness == "perhaps":
        sentence = _(
            "The labels {labels} may be grades, where a near miss counts for less, or codes for classes. Say which."
        )
        raise FileError("grades_or_codes", sentence, files, flags="--ordinal, --nominal", labels=listing(scale.labels))
    if likeness == "yes":
        sentence = _(
            "The labels are read as grades, so a near miss counts for less. If they are codes for classes, say so."
        )
        notes.append(FileNote.of("grades_ordinal", sentence, flags="--nominal"))
    return Scale(scale.labels, ordinal=likeness == "yes")


def _check_found(
    layouts: list[Layout], counts: Uses, scale: Scale, options: Options, files: str, notes: list[str]
) -> None:
    """Ask before making a scale of labels that are too many, are spelt in two ways, or mix words and numbers."""
    if len(scale.labels) > MAX_LABELS:
        sentence = _(
            "The labels take {count:,} different values ({labels}); a scale has at most {most}. "
            "Check which column holds the label, or give the scale."
        )
        found: dict[str, Any] = {"count": len(scale.labels), "labels": listing(scale.labels, 5), "most": MAX_LABELS}
        raise FileError("too_many_values", sentence, files, flags="--scale A,B,C", **found)
    _check_slips(layouts, counts, scale, options, notes)
    _check_one_vocabulary(layouts, scale, options, files)
    for label in filter(says_not_applicable, scale.labels):
        sentence = _("{label} is read as a class. If it says that the question does not arise, map it.")
        flags = f"--map {shlex.quote(f'{label}={NOT_APPLICABLE}')}"
        notes.append(FileNote.of("not_applicable_class", sentence, flags=flags, label=quote(label)))
    words = [label for label in scale.labels if number(label) is None]
    numbers = set(scale.labels) - set(words)
    if look_like_grades(numbers) == "no":
        # Beside 1 and 2, `tie` is a label. Beside 0 and 1, an `excluded` that no judge gives is hardly one.
        judged = {scale.match(text) for kind, text in counts if kind == "judge"}
        unused = [word for word in words if word not in judged and fold(word) not in _mapped(options)]
        words = unused if len(numbers) > 1 and numbers <= judged else []
    if words and not options.nominal:
        layout, row, _kind, word = next(
            places(layouts, {pair for pair in counts if scale.match(pair[1]) in words}), (layouts[0], 0, "", words[0])
        )
        sentence = _("{label} stands among numbers. Map it to one or to nothing, or say that all are classes.")
        raise layout.sheet.error(
            row, "word_among_grades", sentence, flags=f"{MAP}, --nominal", label=quote(word), spelling=word
        )
    if options.ordinal and not scale.is_numeric:
        sentence = _("The labels {labels} are not all numbers, so give their order.")
        raise FileError("order_unknown", sentence, files, flags="--scale A,B,C", labels=listing(scale.labels))


def _check_one_vocabulary(layouts: list[Layout], scale: Scale, options: Options, files: str) -> None:
    """Two spellings of a label would be two classes, on which people never agree."""
    mapped = _mapped(options)
    if twins := [pair for pair in scale.twins() if fold(pair[0]) not in mapped]:
        sentence = _("{labels} look like spellings of one label. Map one to the other, or give the scale with both.")
        found: dict[str, Any] = {"labels": listing(twins[0]), "spelling": twins[0][0], "choice": twins[0][1]}
        raise FileError("two_spellings", sentence, files, flags=f"{MAP}, --scale A,B,C", **found)
    raters = by_rater(layouts, "human", "truth") if len(scale.labels) > 3 else {}
    used = {
        rater: {scale.match(mapped.get(fold(text), text)) for text in uses} & set(scale.labels)
        for rater, uses in raters.items()
    }
    users = Counter(label for own in used.values() for label in own)
    for rater, own in reversed(used.items()):
        others = tuple(label for label in scale.labels if label not in own)
        if len(own) > 1 < len(others) and raters[rater].total() >= _TELLING and all(users[x] == 1 for x in own):
            sentence = _(
                "{rater} uses the labels {own}, and the others use {labels}. Map the one set to the other, "
                "or give the scale with all of them."
            )
            spellings = sorted(map(str, own))
            found = {"rater": quote(rater), "own": listing(spellings), "labels": listing(others), "scale": others}
            raise FileError(
                "two_vocabularies", sentence, files, flags=f"{MAP}, --scale A,B,C", spellings=spellings, **found
            )


def places(layouts: list[Layout], wanted: set[tuple[str, str]]) -> Iterator[tuple[Layout, int, str, str]]:
    """Each row that has one of these kinds and spellings."""
    for layout in layouts:
        for answers in layout.answers:
            for row, pair in enumerate(zip(answers.kinds, answers.spellings, strict=True)):
                if pair in wanted:
                    yield layout, row, *pair


def _check_slips(layouts: list[Layout], counts: Uses, scale: Scale, options: Options, notes: list[str]) -> None:
    """Ask about "None", and about a rare label that is one slip from a common one. Note any other that stands alone."""
    mapped = _mapped(options)
    only_judges = all(kind == "judge" for kind, _spelling in counts)
    free = {pair for pair in counts if fold(pair[1]) not in mapped and (only_judges or pair[0] != "judge")}
    if doubtful := {pair for pair in free if may_be_meant(pair[1])}:
        layout, row, _kind, spelling = next(places(layouts, doubtful))
        sentence = _(
            "{label} may be a label, or stand for a missing one. Give the scale, or map it to itself or to nothing."
        )
        flags = f"--scale A,B,C, --map {spelling.strip()}={spelling.strip()}, --map {spelling.strip()}="
        raise layout.sheet.error(
            row, "none_or_label", sentence, flags=flags, label=quote(spelling), spelling=spelling.strip()
        )
    uses: Counter[str | None] = Counter()
    for (_kind, spelling), count in counts.items():
        uses[scale.match(mapped.get(fold(spelling), spelling))] += count
    for label in scale.labels:
        own = {pair for pair in free if scale.match(pair[1]) == label} if uses[label] <= 3 else set()
        if not own or number(label) is not None:
            continue
        layout, row, _kind, spelling = next(places(layouts, own))
        if meant := next(
            (o for o in scale.labels if uses[o] >= 8 * uses[label] and _is_slip(fold(label), fold(o))), None
        ):
            sentence = _("{label} looks like a slip for {meant}. Correct it, or map it to that or to itself.")
            found = {"label": quote(label), "meant": quote(meant), "spelling": label, "choice": meant}
            raise layout.sheet.error(row, "likely_slip", sentence, flags=MAP, **found)
        if uses[label] == 1 and uses.total() >= 20 * len(scale.labels):
            sentence = _("{label} occurs only here, and counts as a class of its own. If it is a slip, map it.")
            notes.append(
                FileNote.of("lone_label", sentence, layout.sheet.name, layout.sheet.place(row), MAP, label=quote(label))
            )


def _is_slip(word: str, meant: str) -> bool:
    """Whether a character was added, dropped, swapped, or changed in mid-word. `type_b` is no slip for `type_a`."""
    if len(meant) < 3 or any(character.isdigit() for character in word + meant):
        return False
    at = next((i for i, (a, b) in enumerate(zip(word, meant, strict=False)) if a != b), min(len(word), len(meant)))
    own, other = word[at:], meant[at:]
    changed = own[1:] == other[1:] and at > 0 and meant[at - 1].isalpha()
    return own[1:] == other or own == other[1:] or own == other[1::-1] + other[2:] or changed


def translate(
    layouts: list[Layout], counts: Uses, scale: Scale, options: Options, notes: list[str]
) -> dict[str, str | None]:
    """Each spelling's label: "" if it is to be left out, None if it is off the scale."""
    for stray, label in options.spellings.items():
        desks_own = says_not_applicable(label) or says_cant_tell(label)
        if label.strip() and options.scale and scale.match(label) is None and not desks_own:
            sentence = _("{spelling} is mapped to {label}, which is not on the scale.")
            raise FileError("mapped_off_scale", sentence, spelling=quote(stray), label=quote(label))
    mapped = _mapped(options)
    labels: dict[str, str | None] = {}
    missing: Counter[str] = Counter()
    failures = 0
    references = {spelling for kind, spelling in counts if kind != "judge"}
    for (_kind, spelling), count in counts.items():
        meant = mapped.get(fold(spelling), spelling)
        labels[spelling] = scale.match(meant) if meant.strip() else ""
        if labels[spelling] is None and says_not_applicable(meant):
            labels[spelling] = NOT_APPLICABLE
        elif labels[spelling] is None and says_cant_tell(meant):
            labels[spelling] = UNKNOWN
        elif labels[spelling] is None and is_placeholder(meant):
            labels[spelling] = ""
            missing[spelling.strip()] += count
        elif labels[spelling] is None and spelling not in references and _FAILURE.fullmatch(fold(meant[:200])):
            labels[spelling] = ""
            failures += count
    if count := sum(n for (kind, text), n in counts.items() if kind == "human" and labels[text] == NOT_APPLICABLE):
        sentence = ngettext(
            "{count:,} human label says that the question does not apply. If that is a class, give the scale.",
            "{count:,} human labels say that the question does not apply. If that is a class, give the scale.",
            count,
        )
        if not options.scale and not _described(layouts):
            notes.append(FileNote.of("not_applicable", sentence, flags="--scale A,B,C", count=count))
    if failures:
        sentence = ngettext(
            "A judge failed on {count:,} case; a failure is no label.",
            "Judges failed {count:,} times; a failure is no label.",
            failures,
        )
        notes.append(FileNote.of("judge_failed", sentence, count=failures))
    if missing:
        sentence = ngettext(
            "{count:,} cell that says {words} is read as no label. If that is a label, give the scale.",
            "{count:,} cells that say {words} are read as no label. If that is a label, give the scale.",
            missing.total(),
        )
        notes.append(
            FileNote.of(
                "placeholders", sentence, flags="--scale A,B,C", count=missing.total(), words=listing(missing, 5)
            )
        )
    for word, meanings in _synonyms(layouts).items():
        if labels.get(word, "") is None and (label := next(filter(None, map(scale.match, meanings)), "")):
            labels[word] = label
            notes.append(
                FileNote.of("synonym", _("The grade {word} is read as {label}."), word=quote(word), label=quote(label))
            )
    return labels


def by_rater(layouts: list[Layout], *kinds: str) -> dict[str, Counter[str]]:
    """How often each rater of these kinds used each spelling."""
    found: dict[str, Counter[str]] = {}
    for one in (one for layout in layouts for one in layout.answers if one.all_kinds.intersection(kinds)):
        for (kind, rater, spelling), count in one.uses.items():
            if kind in kinds and spelling.strip():
                found.setdefault(rater, Counter())[spelling] += count
    return found


def check_judges(layouts: list[Layout], labels: dict[str, str | None], scale: Scale) -> None:
    """Ask about a judge that answers on another scale: its κ would be 0 and mean nothing."""
    for judge, spellings in by_rater(layouts, "judge").items():
        uses: Counter[str] = Counter()
        for spelling, count in spellings.items():
            if labels.get(spelling, "") not in ("", NOT_APPLICABLE):
                uses[labels[spelling] or spelling] += count
        if not scale.is_mostly_missed(uses):
            continue
        off = [spelling for spelling, _count in uses.most_common() if scale.match(spelling) is None]
        file = next(one.sheet.name for one in layouts if any(judge in answers.all_raters for answers in one.answers))
        scores = sorted(value for spelling in uses if (value := number(spelling)) is not None)
        found: dict[str, Any] = {"judge": quote(judge), "labels": listing(scale.labels), "scale": scale.labels}
        if len(scores) > max(len(scale.labels), len(uses) / 2):
            sentence = _(
                "The judge {judge} gives scores from {low:g} to {high:g}, where the labels are {labels}. "
                "Give the scores at which its label changes, or if its numbers are labels too, the whole scale."
            )
            flags = "--cut SCORE, --scale A,B,C"
            raise FileError("judge_scores", sentence, file, flags=flags, low=scores[0], high=scores[-1], **found)
        sentence = _(
            "Many labels of the judge {judge} are not on the scale ({labels}): {strays}. "
            "Map them to labels, or check its column."
        )
        raise FileError("judge_off_scale", sentence, file, flags=MAP, strays=listing(off, 5), spellings=off, **found)
