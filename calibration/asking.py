"""What a version sends about a case, and how it reads the reply. Only making an Asking touches the database."""

from dataclasses import dataclass

from calibration import prompts, replies, templating
from calibration.models import Version
from calibration.providers.completions import Completion
from calibration.reading_rules import Rule
from kappadesk.domain.scale import Scale

Message = dict[str, str]


@dataclass(frozen=True)
class Asking:
    scale: Scale
    system: str
    # With a rule, `system` and `user` are the user's templates. Without, the case follows `system` in our own format.
    user: str = ""
    rule: Rule | None = None

    @classmethod
    def of(cls, version: Version, *, with_examples: bool = True) -> "Asking":
        """Worked examples hold labels: see labeling.blindness."""
        if version.reading:
            return cls(version.scale, version.system, version.prompt, Rule(**version.reading))
        labels = dict(version.examples if with_examples else ())
        cases = {case.name: case for case in version.judge.project.cases.filter(name__in=labels)}
        examples = [(cases[name].shown(version.fields), label) for name, label in labels.items()]
        return cls(version.scale, prompts.system_message(version.prompt, version.scale, examples))

    @property
    def schema(self) -> Scale | None:
        """The labels that a server may hold the reply to. A template's reply has a shape of its own."""
        return None if self.rule else self.scale

    def messages(self, content: prompts.Content) -> list[Message]:
        if self.rule is None:
            return self.conversation(self.system, prompts.fenced(content))
        return self.conversation(templating.fill(self.system, content), templating.fill(self.user, content))

    def conversation(self, system: str, user: str) -> list[Message]:
        opening = [{"role": "system", "content": system}] if self.system else []
        return [*opening, {"role": "user", "content": user}]

    def text(self, content: prompts.Content) -> str:
        return "\n".join(message["content"] for message in self.messages(content))

    def read(self, completion: Completion, content: prompts.Content) -> replies.Reading:
        """Raises Fault."""
        if self.rule is None:
            return replies.read(completion, self.scale, prompts.fenced(content))
        return self.rule.apply(completion, self.scale, self.text(content))
