"""A harness that gets better with each run. The work is a seeded simulation, and no model is called.

Each category has one helpful, two useless and two harmful lessons, and nothing says which is which.
"""

import random
import sys
import tempfile

from emberline import Brain, Lesson

TOPICS = {"parsing": ["csv", "json", "xml"], "migration": ["index", "column", "table"]}
EFFECTS = [0.45, 0.0, 0.0, -0.25, -0.25]
"""What each lesson adds to the chance of success."""
UNAIDED = 0.4
RUNS, ITEMS = 5, 20


def simulate(store: str, seed: int, learning: bool) -> list[float]:
    """The share of successes in each run."""
    rng = random.Random(seed)
    brain = Brain(store, f"seed-{seed}-{'on' if learning else 'off'}", embedding_model="none")
    brain.configure({"decisions": {"learning": learning}})
    memory = brain.decisions
    effects = {
        memory.save_lesson(Lesson(category, f"Try approach {number} for {category}")): effect
        for category in TOPICS
        for number, effect in enumerate(rng.sample(EFFECTS, len(EFFECTS)))
    }
    items = [(f"task-{number}", list(TOPICS)[number % 2]) for number in range(ITEMS)]
    for item, category in items:
        memory.add_item(item, category, f"{category} of a {rng.choice(TOPICS[category])}")

    rates = []
    for run in range(1, RUNS + 1):
        successes = 0
        for item, _ in items:
            offered = memory.precedent(item).lessons
            [chosen] = rng.choices(offered, [scored.chance for scored in offered])
            success = rng.random() < UNAIDED + effects[chosen.lesson.id]
            outcome = "success" if success else "failure"
            memory.record_attempt(item, f"run-{run}", outcome, approach=chosen.lesson.text, lessons=[chosen.lesson.id])
            successes += success
        rates.append(successes / ITEMS)
    return rates


def mean_rates(seeds: range, learning: bool) -> list[float]:
    with tempfile.TemporaryDirectory() as store:
        return [sum(rates) / len(seeds) for rates in zip(*(simulate(store, s, learning) for s in seeds), strict=True)]


if __name__ == "__main__":
    for learning in (True, False):
        rates = mean_rates(range(int(sys.argv[1]) if sys.argv[1:] else 3), learning)
        print("learning", "on: " if learning else "off:", *(f"{rate:4.0%}" for rate in rates))
