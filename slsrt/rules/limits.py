"""How large a rule may be, and what one event may cost."""

from slsrt.core.units import KB, MB

# Going past one of these refuses the rule.
RULE_FILE_BYTES = 8 * MB
RULE_CHARACTERS = 1_000_000
RULE_NESTING_DEPTH = 40
RULE_SPLITS = 100
RULE_CONSTANT_BYTES = 256 * MB

# Going past one of these fails that event alone.
# Above the 10 MB that the service accepts in one write.
VALUE_BYTES = 16 * MB
INTEGER_DIGITS = 4300
NESTING_DEPTH = 200
SPLIT_PIECES = 100_000
SPLIT_FIELDS = 10_000_000
# The outputs of an event are measured only if it has more than a few, which keeps routing cheap.
OUTPUT_BYTES = 256 * MB
UNMEASURED_OUTPUTS = 8
# While each further output is small, the total can wait until there are this many.
SMALL_OUTPUTS = 64
SMALL_OUTPUT_BYTES = 2 * KB
# A log group is committed whole, so all its outputs are in memory at once.
GROUP_OUTPUT_BYTES = 1024 * MB
FIELD_BYTES = 16

TOO_MANY_DIGITS = f"the integer is over the limit of {INTEGER_DIGITS:,} digits"


def check_size(size: int, what: str) -> None:
    """Refuse to build a value of `size` bytes, characters or items, before it is built."""
    if size > VALUE_BYTES:
        raise ValueError(f"{what} is over the limit of {VALUE_BYTES // MB} MB for one value")
