"""The forms of the upload and export pages."""

import dataclasses
import math
from typing import Any

from django import forms
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from kappadesk.domain.scale import Scale
from kappadesk.files import Options, limits


class SeveralFiles(forms.FileInput):
    allow_multiple_selected = True


class FilesField(forms.FileField):
    widget = SeveralFiles

    def clean(self, data: Any, initial: Any = None) -> list[Any]:
        files = [super(FilesField, self).clean(file) for file in data or [None]]
        for file in files:
            if file.size > limits.FILE_BYTES:
                sentence = gettext("{file} is over the limit of {most} MiB. Split it.")
                raise forms.ValidationError(sentence.format(file=file.name, most=limits.FILE_BYTES // limits.MIB))
        return files


class FilesForm(forms.Form):
    chosen = FilesField(
        label=_("Files"),
        error_messages={
            "required": _("Choose at least one file."),
            "empty": _("One of the files is empty. Leave it out."),
        },
    )


class MistakeForm(forms.Form):
    reason = forms.CharField(
        label=_("What was wrong with it"),
        help_text=_("Every report will give this, with your name."),
        max_length=500,
        widget=forms.Textarea({"rows": 3}),
    )


ORDERS = [
    ("", _("Only if they are grades in numbers")),
    ("ordinal", _("Yes: a near miss counts for less")),
    ("nominal", _("No: any miss counts the same")),
]


def items(text: str) -> tuple[str, ...]:
    """A Chinese keyboard's commas part them too. Where there are plain ones, they are part of an item."""
    return tuple(filter(None, map(str.strip, text.split("," if "," in text else "，"))))


def scores(text: str) -> Any:
    """Cuts, as they are typed."""
    if text.strip() == "auto":
        return "auto"
    try:
        if all(map(math.isfinite, found := tuple(map(float, items(text))))):
            return found
    except ValueError:
        pass
    raise forms.ValidationError(gettext("Write numbers with commas between, or “auto”."))


class ReadingForm(forms.Form):
    """How to read and store all the files. The choices for each file, column and spelling are in `choices`."""

    # These two are about the import. Each of the others is the reading option of the same name.
    replace = forms.BooleanField(
        label=_("Let these files correct earlier imports"),
        help_text=_(
            "A person’s earlier label is kept as history, and a judge’s labels become its next version. "
            "Truth and slices are overwritten. Undoing the import takes all of that back."
        ),
        required=False,
    )
    batch = forms.CharField(
        label=_("Batch"),
        help_text=_("A name for the new cases, if they are sampled by themselves. A batch column goes before it."),
        required=False,
        max_length=255,
    )
    criterion = forms.CharField(
        label=_("Criterion"),
        help_text=_("To read only this one. Labels that name no criterion are its own. A new name adds it."),
        required=False,
        max_length=120,
        widget=forms.TextInput({"list": "criteria"}),
    )
    judge_model = forms.CharField(
        label=_("The judge’s model"), help_text=_("For the record, such as gpt-5."), required=False, max_length=200
    )
    judge_prompt = forms.CharField(
        label=_("The judge’s prompt"),
        help_text=_("For the record: a frozen report shows it."),
        required=False,
        max_length=100_000,
        widget=forms.Textarea({"rows": 3}),
    )
    kind = forms.ChoiceField(
        label=_("Labels that do not say whose they are"),
        choices=[("", _("Ask me")), ("human", _("People’s")), ("judge", _("A judge’s")), ("truth", _("The truth"))],
        required=False,
    )
    judge_raters = forms.CharField(
        label=_("Raters that are judges"),
        help_text=_("Where one column names both people and judges. With commas between."),
        required=False,
        max_length=6000,
    )
    cut = forms.CharField(
        label=_("Cuts for a judge’s scores"),
        help_text=_("The scores at which the next label begins, such as 0.5. “auto” chooses them, which is tuning."),
        required=False,
        max_length=500,
    )
    cut_labels = forms.CharField(
        label=_("Labels from low scores to high"),
        help_text=_("With commas between. Only if that is not the scale’s order."),
        required=False,
        max_length=6000,
    )
    make_ids = forms.BooleanField(label=_("Make ids from the content, for rows that have none"), required=False)
    by_line = forms.BooleanField(label=_("Pair the files’ rows by their order"), required=False)
    group = forms.BooleanField(label=_("Gather the rows of one case id into a table"), required=False)
    question = forms.CharField(
        label=_("Question, scorer or score name"),
        help_text=_("To read only that one from another tool’s file."),
        required=False,
        max_length=500,
    )
    keep = forms.ChoiceField(
        label=_("Several scores by one rater"),
        help_text=_("For Langfuse: which stands, where a rater gave one case several that differ."),
        choices=[("", _("Ask me")), ("first", _("The first")), ("last", _("The last"))],
        required=False,
    )
    no_predictions = forms.BooleanField(label=_("The annotators saw no predictions in Label Studio"), required=False)
    sheet = forms.CharField(
        label=_("Sheet"), help_text=_("To read only one of a workbook’s."), required=False, max_length=100
    )
    encoding = forms.ChoiceField(
        label=_("Encoding"),
        choices=[
            ("", _("Detect it")),
            *{"utf_8": "UTF-8", "utf_16": "UTF-16", "gb18030": "GB18030", "cp1252": "Windows-1252"}.items(),
        ],
        required=False,
    )
    normal_accounts = forms.IntegerField(
        label=_("Normal accounts"),
        help_text=_("For AMLSim: how many to put beside the alerts."),
        required=False,
        min_value=0,
        max_value=limits.ROWS,
    )

    def parted(self, flags: str) -> tuple[list[forms.BoundField], list[forms.BoundField]]:
        """The fields that are filled in or that an error's `flags` name, and the rest, under "More options".

        `replace` is offered where it is needed.
        """
        fields = [field for field in self if field.name != "replace"]
        named = [field for field in fields if field.value() or f"--{field.name.replace('_', '-')}" in flags]
        return named, [field for field in fields if field not in named]

    def clean_cut(self) -> Any:
        return scores(self.cleaned_data["cut"])

    def clean_judge_raters(self) -> tuple[str, ...]:
        return items(self.cleaned_data["judge_raters"])

    def clean_cut_labels(self) -> tuple[str, ...]:
        return items(self.cleaned_data["cut_labels"])

    def options(self) -> Options:
        """Those of the fields that are valid."""
        self.is_valid()
        given = {name: value for name, value in self.cleaned_data.items() if value not in (None, "")}
        return Options(**{name: value for name, value in given.items() if name not in ("replace", "batch")})

    def data_for(self, options: Options) -> dict[str, str]:
        """What would be typed for these options."""
        given = {name: value for name, value in options.to_json().items() if name in self.fields}
        return {name: ", ".join(map(str, v)) if isinstance(v, list) else str(v) for name, v in given.items()}


class NamingForm(forms.Form):
    name = forms.CharField(label=_("Project name"), max_length=120, required=False)
    scale = forms.CharField(
        label=_("Scale"),
        help_text=_("The labels in order, with commas between. Leave it empty to use those found in the files."),
        required=False,
        max_length=6000,
    )
    order = forms.ChoiceField(
        label=_("Are the labels ordered?"),
        choices=ORDERS,
        required=False,
    )

    def applied(self, options: Options) -> Options:
        self.is_valid()
        labels, order = items(self.cleaned_data.get("scale", "")), self.cleaned_data.get("order")
        scale = Scale(labels, order == "ordinal") if labels else None
        return dataclasses.replace(options, scale=scale, ordinal=order == "ordinal", nominal=order == "nominal")
