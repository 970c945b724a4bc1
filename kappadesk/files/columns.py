"""What each column is for, as far as its header says."""

import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from kappadesk.domain.messages import gettext as _
from kappadesk.domain.regex import regex
from kappadesk.domain.scale import fold, sense
from kappadesk.files import cells
from kappadesk.files.errors import FileError, listing, quote

KINDS = ("human", "judge", "truth")
ATTRIBUTES = ("typology", "system", "task_id", "cluster", "stratum", "batch")
FLAGS = ("blind", "adjudicated", "superseded", "imported", "simulated", "spent")
LONG_FORM = ("rater", "kind", "label", "tried", "given_at", "version", "scale", *FLAGS)
# What stands beside a label. In the wide form, a rater's name after the colon says whose it is.
BESIDE = ("reason", "confidence", "model", "judge_prompt")
# A field of the case is shown, or kept unseen. What is ignored is not even kept.
FIELDS = ("content", "hidden")
TRANSFER = ("from", "to", "amount")
ROLES = (
    *("case_id", *FIELDS, "ignore", *KINDS, "criterion", *BESIDE, *ATTRIBUTES, "weight", "batch_order", "date", "tag"),
    *(*TRANSFER, *LONG_FORM),
)
# The mark of an export of final labels, which must never be read as people's labels or a judge's.
FINAL_COLUMNS = ("final_label", "final_state")
JSON_SUFFIX = ":json"
# The owner of labels that go by their file's name.
THE_FILE = "*"


class ColumnRole(NamedTuple):
    name: str
    # Whose labels or reasons the column holds, or the name of its field or tag.
    owner: str = ""
    # The person's or the header's explicit word, which no guess overrides.
    declared: bool = False
    # In the wide form: what the column is about, where a sheet has several.
    criterion: str = ""

    def __str__(self) -> str:
        own = f"{self.name}:{self.owner}" if self.owner and self.name not in FIELDS else self.name
        return f"{self.criterion}/{own}" if self.criterion else own


def role_names() -> dict[str, str]:
    """A title for each role, those that people choose most first."""
    return {
        "case_id": _("Case id"),
        "content": _("Shown to annotators"),
        "hidden": _("Kept, but hidden"),
        "human": _("A person’s labels"),
        "judge": _("A judge’s labels"),
        "truth": _("The truth"),
        "label": _("Label (long form)"),
        "rater": _("Rater (long form)"),
        "kind": _("Kind (long form)"),
        "criterion": _("Criterion (long form)"),
        "reason": _("A label’s reason"),
        "confidence": _("A judge’s confidence"),
        "model": _("A judge’s model"),
        "judge_prompt": _("A judge’s prompt"),
        "typology": _("Typology"),
        "system": _("System"),
        "task_id": _("Task id"),
        "cluster": _("Cluster"),
        "batch": _("Batch"),
        "date": _("Date"),
        "tag": _("Tag"),
        "from": _("A transaction’s sender"),
        "to": _("A transaction’s receiver"),
        "amount": _("A transaction’s amount"),
        "ignore": _("Leave out"),
    }


REASON = (
    "(?:reason|reasons|reasoning|rationale|explanation|justification|critique|comment|comments|note|notes|remarks?)"
)
LABEL = "(?:label|verdict|grade|rating|score|decision)s?"
# Matched whole against a header's words, which are joined by underscores; the first match decides.
_NAMES = [
    (regex(pattern), role)
    for pattern, role in [
        ("case_?id|id", ColumnRole("case_id")),
        ("task_?id", ColumnRole("task_id")),
        ("cluster(_id)?", ColumnRole("cluster")),
        ("rater|rater_(id|name)|annotator(_id|_name)?|labell?er", ColumnRole("rater")),
        (f"human(_?{LABEL})?", ColumnRole("human")),
        (f"(llm_?|per_)?judge(_?{LABEL})?", ColumnRole("judge")),
        ("(ground_?)?truth(_label)?|(true|gold)_(label|typology)|gold", ColumnRole("truth")),
        ("predicted_(typology|label)", ColumnRole("judge", THE_FILE)),
        (f"human_{REASON}", ColumnRole("reason", "human")),
        (f"(llm_)?judge_{REASON}|模型(判[定断])?(理由|依据)", ColumnRole("reason", "judge")),
        (REASON, ColumnRole("reason")),
        ("confidence(_score)?", ColumnRole("confidence")),
        ("(llm_)?judge_confidence(_score)?", ColumnRole("confidence", "judge")),
        ("(llm_)?judge_model", ColumnRole("model", "judge")),
        ("(llm_)?judge_prompt", ColumnRole("judge_prompt")),
        ("criteri(on|a)(_name)?", ColumnRole("criterion")),
    ]
]
# Headers that are simply their role's name.
_OWN_NAMES = {name: name for name in (*ATTRIBUTES, "weight", "batch_order", "date", "model", *LONG_FORM)}
_OWN_NAMES |= {f"is_{name}": name for name in FLAGS}
_NUMBERED = regex(f"(human|annotator|rater|judge)_?(\\d+|[a-z])(_{LABEL})?")
_OF_A_CRITERION = tuple(f"/{kind}" for kind in KINDS)
_WITH_CRITERION = regex(f"(.+?)/({'|'.join((*KINDS, *BESIDE))})(?:[:：](.*))?")
_TAG = regex(r"tags?\s*[.:：]\s*(\S.*)", re.IGNORECASE)
_SUFFIX = r"(_(\d+|[a-z]|name|text))?"
MODELS = "(?:chat_?gpt|gpt|claude|gemini|gemma|llama|qwen|deep_?seek|mistral|grok|glm|kimi)"
# How a word that names people, or a judge, begins.
_PEOPLE = regex(
    "(?:^|_)(?:human|people|manual|annotat|rater|reviewer|analyst|investigator|truth|my_|your_|人工|"
    "(?:hand|experts?|gold(?:en)?|true|gt)(?![a-z]))"
)
_JUDGES = regex(
    f"(?:^|_)(?:judge|llm|model|predict|automat|grader|machine|{MODELS}|模型|(?:auto|bot|ai|preds?)(?![a-z]))"
)
_RATER = f"(human|expert|llm|model|{MODELS}.*)"
_ANSWERS = (
    f"(.*_)?(labels?|verdicts?|truth|typolog(y|ies)|predictions?|pred|judge?ments?|grade|annotations?){_SUFFIX}",
    f"(.*_)?(annotators?|raters?|reviewer){_SUFFIX}",
    f"(.*_)?{_RATER}_({REASON}|{LABEL}|eval|evaluation|confidence)",
    "(judge|truth|gold|predicted|label|annotator|rater|grader|reviewer|typology)_.*",
    f"{LABEL}|confidence|correct|is_correct|passed|success|outcome|winner|标签|标注|真值|理由",
    "is_?sar|sar|alert_type|is_?fraud|is_?laundering|suspicious|is_suspicious",
)
_BOOKKEEPING = (
    f"((ai|llm|best|preferred|winning)_)?system{_SUFFIX}|model_name|meta(data)?(_.*)?|lead_time",
    # The ids of a data set's own bookkeeping. Those of what a case is about, such as `account_id`, are content.
    "(.*_)?(case|task|cluster|sample|item|example|record|row|run|annotation)_ids?",
    f"(.*_)?(alert|sar|fraud|pattern|class|label|typology|winner|system|model){_SUFFIX}_ids?",
    f"u?u?ids?{_SUFFIX}|unnamed_[0-9]+|index|编号|序号",
)
ANSWER = regex("|".join(_ANSWERS))
_BOOKKEEPING_WORDS = regex("|".join(_BOOKKEEPING))
# What a case's own text is usually called. Under such a header it is shown, however short.
_CASE_WORDS = regex(
    "((model|system|user|ai|assistant)_)?(text|content|input|output|prompt|question|query|instruction|answer|response|"
    "completion|message|context|document|passage|summary|narrative|description|transcript|conversation|transaction)"
    r"s?(_text|_?(\d|[ab]))?|human_(message|prompt|input|question)|"
    "(交易|案例|案件|预警|告警)?(情况)?(描述|摘要|内容)"
)
DATE_NAMES = (
    "case_date",
    "day",
    "datetime",
    "date_time",
    "timestamp",
    "created_at",
    "created",
    "日期",
    "预警日期",
    "告警日期",
)
_CHINESE_FOR_LABEL = ("标签", "标注", "结论", "判断", "判定")
# Other headers for a role, used when no column has the usual one.
_OTHER_NAMES = {
    "case_id": (
        *("case", "sample_id", "item_id", "example_id", "record_id", "row_id", "uid", "uuid", "编号", "alert_id"),
        *(thing + word for thing in ("案例", "案件", "样本", "预警", "告警") for word in ("编号", "id", "_id")),
    ),
    "typology": ("洗钱类型", "可疑类型", "可疑交易类型"),
    "judge": tuple("模型" + word for word in _CHINESE_FOR_LABEL),
    "human": tuple("人工" + word for word in _CHINESE_FOR_LABEL),
    "cluster": ("metadata_cluster", "metadata_cluster_id", "meta_cluster", "meta_cluster_id"),
}


@lru_cache(maxsize=4096)
def key(header: str) -> str:
    """A header's words, whatever their case, width and spacing: "Case ID" and "caseId" are "case_id"."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z]|ID\b)", " ", unicodedata.normalize("NFKC", header[:200]))
    return "_".join(re.findall(r"[^\W_]+", spaced.casefold()))


def keys(header: str) -> set[str]:
    """Letter case may split a word wrongly ("LaBel"), so a header is also tried without it."""
    return {key(header), key(header.lower())}


def side(name: str) -> Literal["human", "judge"] | None:
    """Whose labels a header or a file's name suggests. In `human_judgement` the first word decides."""
    person, judge = (found.start() if (found := words.search(key(name))) else 999 for words in (_PEOPLE, _JUDGES))
    return None if person == judge else "human" if person < judge else "judge"


def parse_role(text: str) -> ColumnRole | None:
    """The role that `human`, `judge:qwen3`, `fluency/judge:qwen3`, `content:notes` and the like spell."""
    name, _colon, owner = [*re.split("([:：])", text, maxsplit=1), "", ""][:3]
    criterion = ""
    if ("/" in name or key(name) not in ROLES) and (found := _WITH_CRITERION.fullmatch(text)):
        criterion, name, owner = found.groups("")
    if key(name) not in ROLES:
        return None
    if owner.strip() and key(name) not in (*KINDS, *BESIDE, "tag", *FIELDS):
        return None
    return ColumnRole(key(name), owner if key(name) in FIELDS else owner.strip(), True, criterion.strip())


@lru_cache(maxsize=4096)
def guess(header: str) -> ColumnRole:
    if (role := parse_role(header)) and (role.owner or (role.criterion and header.endswith(_OF_A_CRITERION))):
        return role
    if tag := _TAG.fullmatch(header.strip()):
        return ColumnRole("tag", tag[1].strip())
    bare = header.removesuffix(JSON_SUFFIX)
    for spelling in (key(bare), key(bare.lower())):
        for pattern, named in _NAMES:
            if pattern.fullmatch(spelling):
                return named
        if spelling in _OWN_NAMES:
            return ColumnRole(_OWN_NAMES[spelling])
    numbered = _NUMBERED.fullmatch(key(bare))
    if numbered and key(bare) not in ("humans", "judges", "raters", "annotators", "judged"):
        return ColumnRole("judge" if numbered[1] == "judge" else "human", header.strip())
    hidden = any(words.fullmatch(spelling) for words in (ANSWER, _BOOKKEEPING_WORDS) for spelling in keys(bare))
    return ColumnRole("hidden" if hidden or not header.strip() else "content", header.strip())


def is_known(header: str) -> bool:
    return guess(header).name not in (*FIELDS, "date", "confidence") or guess(header).declared


def is_usual(header: str) -> bool:
    return bool(_CASE_WORDS.fullmatch(key(header)))


def look_like_labels(values: Sequence[Any]) -> bool:
    """Whether a column holds a few short values, again and again."""
    filled = [value for value in values[:2000] if value is not None and value != ""]
    texts = {"\n" if isinstance(value, list | dict) else cells.text(value) for value in filled}
    if not texts or len(texts) > 60 or any(len(text) > 40 or "\n" in text.strip(" \r") for text in texts):
        return False
    return len(set(map(sense, texts))) <= min(12, max(3, len(filled) // 2))


def position(name: str) -> int | None:
    """The index that a name such as "#3" stands for."""
    return int(name[1:]) - 1 if re.fullmatch(r"#[1-9]\d{0,3}", name.strip()) else None


def find(header: Sequence[str], name: str) -> list[int]:
    """The columns that a person means by a header or a position."""
    folded, index = fold(name), position(name)
    exact = [i for i, own in enumerate(header) if own == name] or [
        i for i, own in enumerate(header) if fold(own) == folded
    ]
    return exact or ([index] if index is not None and index < len(header) else [])


def chosen_roles(header: Sequence[str], chosen: Mapping[str, str]) -> dict[int, ColumnRole]:
    """The role of each column that was chosen, in the order of the choices. A later choice replaces an earlier one."""
    found = {}
    for name, text in chosen.items():
        if (role := parse_role(text)) is None:
            sentence = _("{role} is no role for a column. The roles are {roles}.")
            raise FileError("no_such_role", sentence, role=quote(text), roles=listing(ROLES, 40))
        for index in find(header, name):
            found[index] = role if role.owner else _owned(role, header, index)
    return found


def _owned(role: ColumnRole, header: Sequence[str], index: int) -> ColumnRole:
    own, guessed = header[index].strip(), guess(header[index])
    if not own or header.count(header[index]) > 1:
        own, guessed = f"{own} #{index + 1}".strip(), ColumnRole("ignore")
    if role.name in (*FIELDS, "tag"):
        return role._replace(owner=guessed.owner if guessed.name in (*FIELDS, "tag") else own)
    # Several columns may hold people's labels, so each goes by its own header.
    if role.name in ("human", "judge") and not role.criterion:
        return role._replace(owner=guessed.owner if guessed.name == role.name else own)
    return role


def assign(
    header: list[str], chosen: Mapping[str, str], implied: Mapping[int, ColumnRole] | None = None
) -> list[ColumnRole]:
    """A role for each column: the chosen one, else what its place or its header says, given the other columns."""
    roles = dict(enumerate(map(guess, header))) | dict(implied or {}) | chosen_roles(header, chosen)
    for rule in _RULES:
        changes = rule(header, list(roles.values()))
        roles |= {index: role for index, role in changes.items() if not roles[index].declared}
    return list(roles.values())


def _hide(header: list[str], indexes: Sequence[int]) -> dict[int, ColumnRole]:
    return {index: ColumnRole("hidden", header[index].strip()) for index in indexes}


def _superfluous(header: list[str], roles: list[ColumnRole]) -> dict[int, ColumnRole]:
    """A guess gives way to a column that was declared to have that role, and `id` to `case_id`."""
    taken = {role.name for role in roles if role.declared and not (role.owner or role.criterion)}
    has_case_id = any(
        key(name) in ("case_id", "caseid") and role.name == "case_id" for name, role in zip(header, roles, strict=True)
    )
    return _hide(
        header,
        [
            index
            for index, role in enumerate(roles)
            if (role.name in taken and not (role.owner or role.criterion))
            or (has_case_id and key(header[index]) == "id")
        ],
    )


def _further_reasons(header: list[str], roles: list[ColumnRole]) -> dict[int, ColumnRole]:
    reasons = [index for index, role in enumerate(roles) if role == ColumnRole("reason")]
    return _hide(header, sorted(reasons, key=lambda index: key(header[index]) != "reason")[1:])


def _scores_beside_labels(header: list[str], roles: list[ColumnRole]) -> dict[int, ColumnRole]:
    """Beside a rater's label, their score only says how sure they were."""
    twice = [index for index, role in enumerate(roles) if role.name in KINDS and roles.count(role) > 1]
    chosen = {
        key(header[index]).partition("_")[0] for index, role in enumerate(roles) if role.declared and role.name in KINDS
    }
    twice += [index for index, role in enumerate(roles) if role.name in chosen and not role.owner]
    return _hide(header, [index for index in twice if key(header[index]).endswith(("score", "scores"))])


def _ordinary_words(header: list[str], roles: list[ColumnRole]) -> dict[int, ColumnRole]:
    """Outside the long form, a `version` or a `weight` is the case's own."""
    names = {role.name for role in roles}
    plain = {"version", "scale"} | ({"spent", "tried"} if "judge" not in names else set())
    plain |= {"weight"} if "stratum" not in names else set()
    if "label" in names:
        return {}
    return {
        index: ColumnRole("content", header[index].strip()) for index, role in enumerate(roles) if role.name in plain
    }


def _other_names(header: list[str], roles: list[ColumnRole]) -> dict[int, ColumnRole]:
    free = {key(header[index]): index for index, role in reversed(list(enumerate(roles))) if not role.declared}
    taken = {role.name for role in roles}
    # The long form has its labels in one column, whoever gave them.
    missing = _OTHER_NAMES.keys() - taken - set(KINDS if "label" in taken else ())
    found = {name: [free[other] for other in _OTHER_NAMES[name] if other in free] for name in missing}
    return {indexes[0]: _owned(ColumnRole(name), header, indexes[0]) for name, indexes in found.items() if indexes}


_RULES: tuple[Callable[[list[str], list[ColumnRole]], dict[int, ColumnRole]], ...] = (
    _superfluous,
    _further_reasons,
    _scores_beside_labels,
    _ordinary_words,
    _other_names,
)
