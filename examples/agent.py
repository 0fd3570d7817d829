"""An agent's loop: context in, turns out, and what was used grows stronger.

python examples/agent.py
"""

from collections.abc import Callable

from emberline import Brain


def converse(brain: Brain, user: str, chat: str, message: str, model: Callable[[str], str]) -> str:
    context = brain.context(message, user=user, chat=chat, budget_chars=2000)
    answer = model(f"{context.text}\n\n{user}: {message}")
    brain.add_turn(chat, message, user=user, author=user)
    brain.add_turn(chat, answer, user=user, author="assistant")
    brain.reinforce([item.id for item in context.items])
    return answer


def show_prompt(prompt: str) -> str:
    """Stands where your language model goes."""
    print(prompt, end="\n\n")
    return "Noted."


if __name__ == "__main__":
    with Brain(name="assistant") as memory:
        converse(memory, "ada", "monday", "I am allergic to peanuts.", show_prompt)
        converse(memory, "bob", "monday", "I love peanuts.", show_prompt)
        converse(memory, "ada", "friday", "Is a sauce with peanuts safe for me?", show_prompt)
