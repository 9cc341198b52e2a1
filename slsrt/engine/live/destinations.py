"""Whether a job's rule may send events to a logstore that is none of its sinks."""

from functools import lru_cache

from slsrt.rules.limits import RULE_CHARACTERS


@lru_cache(maxsize=256)
def may_name_destinations(script: str, language: str) -> bool:
    """It goes by the rule's tokens, since it is asked of failed jobs, whose rules may not compile.

    SPL names only datasets, which the job's sinks take.
    """
    if language != "dsl":
        return False
    from slsrt.rules.dsl.declarations.registry import ControlFlow, builtins
    from slsrt.rules.dsl.parse.tokens import scan

    named = filter(None, (builtins().get(token[0]) for token in scan(script[:RULE_CHARACTERS])))
    return any(builtin.flow in (ControlFlow.OUTPUT, ControlFlow.COPY) for builtin in named)
