"""The Chinese catalogue: what the source asks of it, its compiled form and its faults. scripts/translate runs this."""

import re
import sys
from collections import Counter
from io import BytesIO
from pathlib import Path

from babel.messages import Catalog, Message, extract, mofile, pofile
from django.utils.translation.template import templatize

ROOT = Path(__file__).resolve().parent.parent
WRITTEN = ROOT / "kappadesk/locale/zh_Hans/LC_MESSAGES/django.po"
COMPILED = WRITTEN.with_suffix(".mo")

_SOURCES = ("kappadesk", "labeling", "calibration", "reports", "server", "templates")
_CALLS = extract.DEFAULT_KEYWORDS | {"gettext_lazy": None, "gettext_noop": None, "ngettext_lazy": (1, 2)}
# What a translation must keep as it is: placeholders, tags, code, options and the names of settings.
_KEPT = re.compile(r"\{[^{}]*\}|%\(\w+\)\w|%%|</?[a-z][^<>]*>|`[^`]*`|--[a-z][a-z-]*|KAPPADESK_\w+", re.ASCII)


def asked() -> Catalog:
    """Every message of the source, in the order of the files."""
    catalogue = Catalog()
    for path in (path for top in _SOURCES for path in sorted((ROOT / top).rglob("*"))):
        if path.suffix == ".py":
            code = path.read_text("utf-8")
        elif path.suffix == ".html":
            # Django leaves each call on its line, amid filler whose indents are no Python.
            code = "\n".join(map(str.strip, templatize(path.read_text("utf-8")).splitlines()))
        else:
            continue
        if "gettext" in code or "_(" in code:
            for _, text, notes, context in extract.extract("python", BytesIO(code.encode()), _CALLS, ["Translators:"]):
                catalogue.add(text, auto_comments=notes, context=context)
    return catalogue


def written() -> Catalog:
    with WRITTEN.open("rb") as file:
        return pofile.read_po(file, abort_invalid=True)


def compiled(catalogue: Catalog) -> bytes:
    file, done = BytesIO(), _like(catalogue)
    for message in filter(translation, catalogue):
        done[message.id] = message
    mofile.write_mo(file, done)
    return file.getvalue()


def translation(message: Message | None) -> str:
    """Chinese has one form, whatever the count."""
    return "" if not (message and message.id) else message.string[0] if message.pluralizable else message.string


def english(message: Message) -> str:
    return message.id[1] if message.pluralizable else message.id


def faults(source: Catalog, catalogue: Catalog) -> list[str]:
    found = [f"Obsolete: {one.id}" for one in catalogue if one.id and not source.get(one.id, one.context)]
    for message in filter(english, source):
        known = catalogue.get(message.id, message.context)
        if not translation(known) or known.id != message.id:
            found.append(f"Untranslated: {english(message)}")
        elif differing := _differing(english(message), translation(known)):
            found.append(f"{' '.join(differing)} must be the same in both: {english(message)}")
    return found


def _differing(original: str, translated: str) -> list[str]:
    one, other = (Counter(_KEPT.findall(text)) for text in (original, translated))
    # A placeholder may be used more or less often. A tag may not.
    return [
        kept for kept in one | other if one[kept] != other[kept] and (kept[0] == "<" or not one[kept] * other[kept])
    ]


def _like(catalogue: Catalog) -> Catalog:
    empty = Catalog(header_comment=catalogue.header_comment, fuzzy=False)
    empty.mime_headers = catalogue.mime_headers
    return empty


def save(source: Catalog, catalogue: Catalog) -> Catalog:
    """Keep the source's messages and no others. Those still to translate come last, to be filled in together."""
    updated = _like(catalogue)
    known = [(one, translation(catalogue.get(one.id, one.context))) for one in filter(english, source)]
    for message, text in sorted(known, key=lambda pair: not pair[1]):
        string = (text,) if message.pluralizable else text
        updated.add(message.id, string, auto_comments=message.auto_comments, context=message.context).flags.clear()
    with WRITTEN.open("wb") as file:
        pofile.write_po(file, updated, width=None, no_location=True)
    COMPILED.write_bytes(compiled(updated))
    return updated


if __name__ == "__main__":
    wanted = asked()
    left = faults(wanted, save(wanted, written()))
    print(*left, f"{len(wanted):,} messages, {len(left):,} to mend in {WRITTEN.relative_to(ROOT)}", sep="\n")
    sys.exit(bool(left))
