"""Simulated cases, and what people and the planted judges say of them. All of it follows from a case's name."""

import random
from dataclasses import dataclass, replace

from kappadesk.domain.scale import NOT_APPLICABLE, Scale

# Each planted judge's κ against the truth. The first two are uploaded as files, and the others are run by the project.
GOOD, POOR, GOOD_MODEL, POOR_MODEL = "good", "poor", "good model", "poor model"
KAPPAS = {GOOD: 0.95, POOR: 0.3, GOOD_MODEL: 0.95, POOR_MODEL: 0.3}
# Everyone else gives the true label.
CARELESS = "careless"
# It is as good as the good judge where it says that it is sure, and wrong on the other cases.
SURE = "sure"
_CARELESS_KAPPA = 0.5


@dataclass(frozen=True)
class World:
    seed: int = 0
    labels: tuple[str, ...] = ("pass", "fail")
    shares: tuple[int, ...] = (1, 1)
    ordinal: bool = False
    # Whether cases have typologies, and whether some are copies or share a cluster.
    sliced: bool = False
    # The criterion's number. Each has its own truth, and the judges err on other cases of each.
    question: int = 1

    def asked(self, question):
        """The same cases under another criterion. The second has its own scale; a third shares the first's."""
        own = {"labels": ("kind", "curt"), "shares": (1, 1), "ordinal": False} if question == 2 else {}
        return replace(self, question=question, **own)

    @property
    def scale(self):
        return Scale(self.labels, self.ordinal)

    def chance(self, *about):
        return random.Random(repr((self.seed, *about)))

    def case(self, name):
        """Its row in a file of cases."""
        row = {"case_id": name, "text": f"Case {self._original(name)} is a simulated story, told in a few plain words."}
        if not self.sliced:
            return row
        number = int(name[1:])
        cluster = f"group{number // 2}" if number % 10 in (4, 5) else ""
        return row | {"typology": self.chance("typology", name).choice(["cash", "wire"]), "cluster": cluster}

    def truth(self, name):
        return self.chance("truth", *self._subject(name)).choices(self.labels, self.shares)[0]

    def said(self, rater, name, attempt=0):
        """A rater of agreement κ is right with that probability, and else draws from the mix of classes.

        Another `attempt`, such as a new prompt, is as good and errs on other cases.
        """
        if rater not in KAPPAS and not self.applies(name):
            return NOT_APPLICABLE
        kappa = _CARELESS_KAPPA if rater == CARELESS else KAPPAS.get(rater, 1)
        chance = self.chance(rater, *self._subject(name), attempt)
        return self.truth(name) if chance.random() < kappa else chance.choices(self.labels, self.shares)[0]

    def is_sure(self, name):
        return self.chance("sure", *self._subject(name)).random() < 0.7

    def wrong(self, name):
        return next(label for label in self.labels if label != self.truth(name))

    def applies(self, name):
        """The second criterion does not apply to a fifth of the cases. Judges label those all the same."""
        return self.question != 2 or self.chance("applies", *self._subject(name)).random() < 0.8

    def _subject(self, name):
        return (self._original(name), *[self.question] * (self.question > 1))

    def _original(self, name):
        number = int(name[1:])
        return name_of(number - 1) if self.sliced and number % 20 == 1 else name


def name_of(number):
    return f"c{number:05}"
