"""How to read a table, as keyword arguments. They are the same for `report`, `Client.push` and the API's imports."""

import json
import re
from dataclasses import replace
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, FiniteFloat, ValidationError

from kappadesk.domain.messages import gettext as _
from kappadesk.domain.refusal import Refusal
from kappadesk.domain.scale import Scale
from kappadesk.domain.text import storable
from kappadesk.files import CriterionOptions, Options, cells
from kappadesk.python.frames import plain

# An argument's name, and an example of its value.
Hint = tuple[str, Any]


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str | int | float) else value


Text = Annotated[str, BeforeValidator(lambda value: storable(cells.text(plain(value))))]
Texts = Annotated[list[Text], BeforeValidator(_listed)]


class LabelReading(BaseModel):
    model_config = ConfigDict(extra="forbid")

    scale: Texts | None = None
    ordinal: bool | None = None
    spellings: dict[Text, Text] = {}
    cut: Literal["auto"] | Annotated[list[FiniteFloat], BeforeValidator(_listed)] = []
    cut_labels: Texts = []

    def choices(self, shape: Any) -> dict[str, Any]:
        """As the fields of `Options` or `CriterionOptions`."""
        given = self.model_dump(include=Reading.model_fields.keys() & shape.__dataclass_fields__.keys() | {"skip"})
        same = {name: tuple(one) if isinstance(one, list) else one for name, one in given.items()}
        scale = None if self.scale is None else Scale(tuple(self.scale), bool(self.ordinal))
        return same | {"scale": scale, "ordinal": bool(self.ordinal), "nominal": self.ordinal is False}


class CriterionReading(LabelReading):
    skip: bool = False


class Reading(LabelReading):
    criterion: Text = ""
    criteria: dict[Text, CriterionReading] = {}
    id_column: Texts = []
    human_column: Texts = []
    judge_column: Texts = []
    columns: dict[Text, str] = {}
    roles: dict[str, Annotated[str, Field(pattern="^(human|judge|truth|cases|skip)(:.*)?$")]] = {}
    kind: Literal["human", "judge", "truth"] | None = None
    judge_raters: Texts = []
    judge_model: Text = ""
    judge_prompt: Text = ""
    question: Text = ""
    sheet: str = ""
    header_row: int | None = Field(None, ge=0, lt=100_000)
    transpose: bool = False
    group: bool = False
    by_line: bool = False
    make_ids: bool = False
    encoding: str = ""
    keep: Literal["first", "last"] | None = None
    no_predictions: bool = False
    normal_accounts: int | None = Field(None, ge=0)

    @classmethod
    def of(cls, arguments: dict[str, Any]) -> Self:
        if unknown := [name for name in arguments if name not in cls.model_fields]:
            sentence = _("There is no argument “{name}”. Those for reading a table are {known}.")
            raise TypeError(sentence.format(name=unknown[0], known=", ".join(cls.model_fields)))
        try:
            return cls(**arguments)
        except ValidationError as error:
            fault = error.errors()[-1]
        raise Refusal("bad_argument", "{name}: {fault}.", name=fault["loc"][0], fault=fault["msg"])

    def options(self) -> Options:
        each = {name: CriterionOptions(**own.choices(CriterionOptions)) for name, own in self.criteria.items()}
        options = replace(Options(**self.choices(Options)), criteria=each, columns={})
        named = {"case_id": self.id_column, "human": self.human_column, "judge": self.judge_column}
        for name, role in ({name: role for role, names in named.items() for name in names} | self.columns).items():
            file, _only, column = name.rpartition("::")
            if file:
                options = options.with_file(file, [(column, role)])
            else:
                options = replace(options, columns={**options.columns, column: role})
        for file, role in self.roles.items():
            kind, _colon, rater = role.partition(":")
            options = options.with_file(file, kind=kind, rater=rater.strip())
        return options


def hints(message: object) -> list[Hint]:
    """The arguments that settle a reader's error or note, which names them as the command line's flags."""
    flags = re.findall(r"--([\w-]+) ?(.*?)(?=, --|$)", getattr(message, "flags", ""))
    found = (_hint(flag.replace("-", "_"), example.strip("'")) for flag, example in flags)
    return [(name, example) for name, example in found if name in Reading.model_fields]


def _hint(flag: str, example: str) -> Hint:
    if flag.endswith("_criterion"):
        return "criteria", {example: dict([_hint(flag.removesuffix("_criterion"), "")])}
    if flag in ("scale", "cut", "cut_labels", "map") and "::" in example:
        criterion, _only, example = example.rpartition("::")
        return "criteria", {criterion: dict([_hint(flag, example)])}
    if flag == "judge_prompt":
        return flag, "TEXT"
    if flag == "nominal":
        return "ordinal", False
    if name := {"column": "columns", "role": "roles", "map": "spellings"}.get(flag):
        key, _equals, value = example.rpartition("=")
        return name, {key: value}
    return flag, example.split(",") if "," in example else example or True


def in_python(sentence: object, settling: list[Hint]) -> str:
    return _beside(sentence, [f"{name}={example!r}" for name, example in settling])


def in_json(sentence: object, settling: list[Hint]) -> str:
    return _beside(sentence, [f"“{name}”: {json.dumps(example, ensure_ascii=False)}" for name, example in settling])


def _beside(sentence: object, spelt: list[str]) -> str:
    # Sentences about a report name three of its options as the command line does.
    said = re.sub(r"(?<=[ (])--(judge|criterion|success)\b", r"`\1`", str(sentence))
    return _("{sentence} ({flags})").format(sentence=said, flags=", ".join(spelt)) if spelt else said
