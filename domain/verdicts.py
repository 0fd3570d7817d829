"""Whether two close texts say the same. Cosine cannot tell: two different financial facts can score 0.96."""

import re
import unicodedata

from ..schemas.events import Verdict

_SPELLINGS = str.maketrans({"’": "'", "‘": "'", "“": '"', "”": '"', "−": "-", "–": "-", "—": " — ", "…": "."})
_NUMBER = r"(?:\d+(?:[.,:/]\d+)*|(?<![\w.])\.\d+)"
_TOKEN = re.compile(
    rf"""\([$€£]?\ ?{_NUMBER}[^()]{{0,12}}\)  # brackets can be a minus sign
    | {_NUMBER}
    | \b(?:no|not),                           # "No, stop" is not "No stop"
    | [^\W\d]+(?:'[^\W\d]+)*(?:-(?![\w-]))?   # a word, with a grade's minus
    | -(?=\ ?[$€£]?\.?\d) | !=
    | [^\s.,;:!'"«»()\[\]—。，、！-]""",
    re.VERBOSE,
)
_GROUPED = re.compile(r"(?<![\d.,])[1-9]\d{0,2}(?:,\d{3})+(?![\d,])")
_UNIT_AFTER_NUMBER = re.compile(r"\d ?([kmgtp][a-z]{1,3})\b", re.IGNORECASE)
_QUANTITY_WORDS = frozenset(
    re.findall(
        r"\S+",
        """- + % $ € £ ¥ zero one two three four five six seven eight nine ten eleven twelve twenty thirty forty
        fifty half hundred thousand million billion trillion thousands millions billions k m mm b bn percent bps
        first second third fourth st nd rd th q fy am pm usd eur gbp cad jpy chf cny dollar dollars euro euros
        cent cents pounds mg g kg lb lbs oz ml l cm km miles feet kb mb gb tb kw mw ms seconds minute minutes hour
        hours day days week weeks month months year years january february march april may june july august
        september october november december jan feb mar apr jun jul aug sep sept oct nov dec monday tuesday
        wednesday thursday friday saturday sunday""",
    )
)


def wording(text: str) -> tuple[str, ...]:
    """The text without case, spacing, or punctuation that carries no meaning."""
    plain = " ".join(unicodedata.normalize("NFC", text).casefold().translate(_SPELLINGS).split())
    return tuple(_TOKEN.findall(_GROUPED.sub(lambda match: match[0].replace(",", ""), plain)))


def template(tokens: tuple[str, ...]) -> tuple[str, ...]:
    """The wording with each run of numbers, dates, units and scales as one blank."""
    kept: list[str] = []
    for token in tokens:
        is_quantity = token in _QUANTITY_WORDS or any(map(str.isdigit, token))
        if not is_quantity or kept[-1:] != [""]:
            kept.append("" if is_quantity else token)
    return tuple(kept)


def verdict(a: str, b: str) -> Verdict:
    first, second = wording(a), wording(b)
    if first == second and (first or a == b) and not _units_differ_in_case(a, b):
        return "exact"
    blanked = template(first)
    return "numeric_template_diff" if "" in blanked and blanked == template(second) else "review"


def _units_differ_in_case(a: str, b: str) -> bool:
    """5 MB is not 5 Mb, nor 5 MW 5 mW. A text that is all in one case does not say which it means."""
    if any(text.isupper() or text.islower() for text in (a, b)):
        return False
    pairs = zip(_UNIT_AFTER_NUMBER.findall(a), _UNIT_AFTER_NUMBER.findall(b), strict=False)
    return any(x != y and x.lower() in ("mb", "gb", "kb", "tb", "mw", "mv", "mwh", "mbps") for x, y in pairs)
