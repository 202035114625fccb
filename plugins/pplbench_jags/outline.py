"""Which names BUGS code defines, and from which others. JAGS's command line cannot list them."""

import re
from dataclasses import dataclass
from itertools import pairwise

_COMMENT = re.compile(r"#.*|/\*(?s:.*?)\*/")
_TOKEN = re.compile(r"[\w.]+|<-|[=!<>]=|\S")
_NAME = re.compile(r"(?<![\w.])[A-Za-z][\w.]*(?![\w.]|\s*\()")
_DECLARATIONS = re.compile(r"\s*var\b(.*?)\b(?:data|model)\s*\{", re.DOTALL)


@dataclass(frozen=True)
class Relation:
    name: str
    indexes: int
    """How many follow the name."""
    distribution: str | None
    """None if it is deterministic."""
    parents: frozenset[str]
    in_model: bool
    """False in the `data` block."""


def without_comments(code: str) -> str:
    """Every line stays where it was."""
    return _COMMENT.sub(lambda comment: " " + "\n" * comment[0].count("\n"), code)


def names(code: str) -> set[str]:
    """All but those of functions and distributions."""
    return set(_NAME.findall(without_comments(code)))


def declared_arrays(code: str) -> list[str]:
    """Those whose shape `var` gives."""
    found = _DECLARATIONS.match(without_comments(code))
    return re.findall(r"([\w.]+)\s*\[(?:[^][]|\[[^]]*\])*\]", found[1]) if found else []


def relations(code: str) -> list[Relation]:
    """Of code that JAGS has parsed."""
    tokens = _TOKEN.findall(without_comments(code))
    signs = [at for at, token in enumerate(tokens) if token in ("~", "<-", "=")]
    heads = [_head(tokens, sign) for sign in signs]
    starts = [*(start for start, _ in heads), len(tokens)]
    return [
        Relation(
            name=tokens[start],
            indexes=indexes,
            distribution=tokens[sign + 1] if tokens[sign] == "~" else None,
            parents=frozenset(names(" ".join(tokens[sign:end]))),
            in_model=start > tokens.index("model"),
        )
        for sign, (_, indexes), (start, end) in zip(signs, heads, pairwise(starts), strict=True)
    ]


def _head(tokens: list[str], sign: int) -> tuple[int, int]:
    """Where the name left of `sign` is, as in `logit(p[i, j]) <-`, and how many indexes it has."""
    at = sign - 1 - (tokens[sign - 1] == ")")
    depth, indexes = 0, int(tokens[at] == "]")
    while depth or tokens[at] == "]":
        depth += (tokens[at] in ")]") - (tokens[at] in "([")
        indexes += depth == 1 and tokens[at] == ","
        at -= 1
    return at, indexes
