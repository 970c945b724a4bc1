"""Made-up answers of a shop's support assistant, each with its right label on three criteria."""

from random import Random
from typing import NamedTuple

from kappadesk.domain.scale import NOT_APPLICABLE, Scale


class Question(NamedTuple):
    scale: Scale
    text: str
    definitions: dict[str, str]


CRITERIA = {
    "faithful": Question(
        Scale(("yes", "no")),
        "Does the answer say only what the help article says? If it states no fact at all, this does not apply.",
        {"yes": "Every fact is in the article.", "no": "It changes a figure, or promises what the article does not."},
    ),
    "helpful": Question(
        Scale(("yes", "no")),
        "Does the customer know what to do next?",
        {"yes": "It gives the step to take.", "no": "It gives no step, or sends the customer away."},
    ),
    "tone": Question(
        Scale(("1", "2", "3", "4", "5"), ordinal=True),
        "How does the answer treat the customer, whether or not it is right?",
        {"1": "Rude.", "2": "Curt.", "3": "Neutral.", "4": "Polite.", "5": "Warm, and mindful of their trouble."},
    ),
}
_ITEMS = ("desk lamp", "kettle", "rain jacket", "backpack", "keyboard", "camping stove", "yoga mat", "coffee grinder")
# The customer's question; the article's fact, with a figure; the figures that it may have; and the step to take.
_TOPICS = {
    "returns": (
        "The {item} is not what I expected. Can I still send it back?",
        "Unused items can be returned within {n} days of delivery.",
        (14, 30, 60),
        "Open Orders, choose Return, and print the label.",
    ),
    "delivery": (
        "My {item} has still not arrived. What now?",
        "A parcel counts as lost after {n} working days, and is then sent again at no cost.",
        (5, 7, 10),
        "Open Orders and choose Report a missing parcel.",
    ),
    "warranty": (
        "My {item} broke after a few months. Is that covered?",
        "Faults are repaired at no cost for {n} months after the purchase.",
        (12, 18, 24),
        "Send a photo of the fault through the Repairs form.",
    ),
    "billing": (
        "I was charged twice for one {item}. When do I get my money back?",
        "A double charge is refunded within {n} working days of being reported.",
        (3, 5, 8),
        "Open Payments and choose Dispute beside the second charge.",
    ),
}
_OPENINGS = {
    "1": ("Did you even read our help pages?", "This is hardly our problem."),
    "2": ("As stated before.", "Noted."),
    "3": ("Hello.", "This is about your order."),
    "4": ("Hello, and thank you for writing.", "Thanks for your message. I am glad to look into it."),
    "5": ("I am so sorry about your {item}, that is frustrating.", "What a nuisance for you. Let us put it right."),
}
_INVENTED = ("You will also get a voucher for your next order.", "A courier will call on you today.")


class Answered(NamedTuple):
    content: dict[str, str]
    topic: str
    # For each criterion: the right label, and a reason for it.
    truths: dict[str, tuple[str, str]]
    # Whether its only fault is one changed figure, which is easily missed.
    subtle: bool


def generate(count: int, seed: int) -> list[Answered]:
    random = Random(seed)
    return [_answered(random, 4100 + number) for number in range(count)]


def _answered(random: Random, order: int) -> Answered:
    topic, item, tone = random.choice(list(_TOPICS)), random.choice(_ITEMS), random.choice("1223334455")
    question, fact, figures, step = _TOPICS[topic]
    right, wrong = random.sample(figures, 2)
    (flaw,) = random.choices(("none", "figure", "promise", "empty"), (52, 26, 16, 6))
    facts, faithful = {
        "none": (fact.format(n=right), ("yes", "Every fact is in the article.")),
        "figure": (fact.format(n=wrong), ("no", f"The article says {right}, not {wrong}.")),
        "promise": (f"{fact.format(n=right)} {random.choice(_INVENTED)}", ("no", "It adds a promise of its own.")),
        "empty": ("", (NOT_APPLICABLE, "It states no fact.")),
    }[flaw]
    helpful = flaw != "empty" and random.random() < 0.6
    parts = (
        random.choice(_OPENINGS[tone]).format(item=item),
        facts,
        step if helpful else "Do have a look at our site.",
    )
    content = {
        "question": f"Order {order}: {question.format(item=item)}",
        "help article": f"{fact.format(n=right)} {step}",
        "answer": " ".join(filter(None, parts)),
    }
    truths = {
        "faithful": faithful,
        "helpful": ("yes", "It gives the step.") if helpful else ("no", "It gives no step."),
        "tone": (tone, CRITERIA["tone"].definitions[tone]),
    }
    return Answered(content, topic, truths, flaw == "figure")
