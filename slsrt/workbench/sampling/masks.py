"""Replacing personal values with made-up ones of the same form.

A replacement depends on the order in which values are met, and not on the value. So it cannot be
worked back, as a hash of an address can.
"""

import functools
import ipaddress
import itertools
import re
import string
from collections.abc import Callable, Collection, Iterator, Mapping
from random import Random
from typing import TypeAlias

from slsrt.core.events import Event
from slsrt.workbench.sampling.encoded import Reading, base64_texts, texts_within

# Chinese puts no space before an address, so its letters count only in a name that has no others.
_NAME = r"0-9A-Za-z_\u00c0-\u052f.+\-"
_EMAIL = re.compile(
    rf"((?<![{_NAME}])(?:[A-Za-z]'(?=\w))?[{_NAME}]++|(?<!\w)\w++)"
    rf"@(?!\dx\.)((?:[\w-]++\.)+[A-Za-z]{{2,}})"
)
# A host's name may spell its address with dashes, as in `ec2-192-0-2-1` or `c-192-0-2-1.isp.net`.
_IPV4 = re.compile(
    r"""(?<!\d)
    (?: \d{1,3} (?:\.\d{1,3}){3}
      | (?: (?<=ip-) | (?<=ec2-) | (?=[\d-]{7,15}\.[a-z][\w-]*\.[a-z]) ) \d{1,3} (?:-\d{1,3}){3}
    )(?!\d)""",
    re.ASCII | re.VERBOSE,
)
_IPV6 = re.compile(r"(?<!\w)[0-9a-f]{0,4}(?::[0-9a-f]{0,4}){2,7}(?!\w|\.\d)", re.ASCII | re.I)
_PHONE = re.compile(
    r"""
    (?<!\d)(?<!\d\.)
    (?: (?:(?:\+|00)?86[- ]?)? 1[3-9]\d (?:[- ]?\d{4}){2}
      | \+[1-9]\d{0,2} [-. ]? (?:\(\d{1,4}\)|\d) (?:[-. ]?\d){6,12}
      | (?:\(\d{3}\)[ ]?|\d{3}[-.]) \d{3}[-.]\d{4}
      | 0\d{2,3}-\d{7,8}
    )(?!\d)
    """,
    re.ASCII | re.VERBOSE,
)
_PHONE_DIGITS_REPLACED = 8
_PUBLIC_NETWORKS = ("203.0.113.0/24", "198.51.100.0/24", "192.0.2.0/24", "198.18.0.0/15")
_PRIVATE_NETWORKS = ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10")
_HAN = "".join(map(chr, range(0x4E00, 0x5E00)))
# Such a value occurs by chance too, and to replace it where anyone can guess it would give it away.
# So it is replaced only in the events and the fields in which it was seen.
_COMMONPLACE = re.compile(r"\d{1,3}|[A-Za-z]")
# Nor is it replaced as a part of a date, a time, a decimal, a version or a common escape.
_MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
_COMPOUND = rf"""(?x:
    (?<!\d)
    (?: (?:19|20)\d\d [-/年] [01]?\d [-/月] [0-3]?\d
      | [0-3]?\d (?: /[0-3]?\d/ | [-/ ]{_MONTH}[-/ ] ) 20\d\d
      | \b{_MONTH} [ ]+ [0-3]?\d
      | [0-2]?\d (?::[0-5]\d){{1,2}} (?:\.\d+)?
      | \d+ (?:\.\d+)+
    )(?!\d)
    | %(?:2\d|40) | \\[nrt]
)"""

_Find: TypeAlias = tuple[re.Match[str], Callable[[re.Match[str]], str]]


class Masker:
    def __init__(
        self, events: Collection[Event], named: Mapping[str, set[str]], kept: Collection[str] = ()
    ) -> None:
        """`named` maps each further value to mask to the fields in which it was seen.

        An address in `kept` keeps its network or its domain.
        """
        self.replaced: dict[str, str] = {}
        self._kept = kept
        self._named = {
            value: fields
            for value, fields in sorted(named.items(), key=lambda item: -len(item[0]))
            if any(map(str.isalnum, value)) and not _is_recognised(value)
        }
        # No replacement may be mistaken for a real value of the sample, or for another one.
        texts = "\n".join(
            each for e in events for text in e.values() for each in texts_within(text)
        )
        self._taken = {*named, *_IPV4.findall(texts), *_IPV6.findall(texts)}
        self._random = Random(0)

    def mask(self, event: Event) -> Event:
        held = {value for value in self._named if self._is_masked_throughout(value, event)}
        return {
            self._mask_text(name, ()): self._mask_text(text, self._named_for(name, held))
            for name, text in event.items()
        }

    def _is_masked_throughout(self, value: str, event: Event) -> bool:
        if not _COMMONPLACE.fullmatch(value):
            return True
        fields = self._named[value] & event.keys()
        texts = (text for field in fields for text in texts_within(event[field]))
        return any(found for text in texts for found in _occurrences(value, text))

    def _named_for(self, field: str, held: Collection[str]) -> list[str]:
        return [value for value, fields in self._named.items() if value in held or field in fields]

    def _mask_text(self, text: str, named: Collection[str]) -> str:
        """What looks like an escape may be none, as in `LIKE '%20.1.2.3%'`, so both are read."""
        edits: dict[int, tuple[int, str]] = {}
        is_edited = bytearray(len(text))
        for reading in Reading(text), Reading(text, unescapes=False):
            finds = list(self._finds(reading.text, named))
            chosen = []
            for found, replace in sorted(finds, key=lambda find: -len(find[0][0])):
                place = reading.in_source(found)
                if not any(is_edited[place.start : place.stop]):
                    is_edited[place.start : place.stop] = b"\1" * len(place)
                    chosen.append((place, found, replace))
            for place, found, replace in sorted(chosen, key=lambda each: each[0].start):
                edits[place.start] = place.stop, reading.respelt(found, replace(found))
        pieces: list[str] = []
        done = 0
        for start, (stop, replacement) in sorted(edits.items()):
            pieces += text[done:start], replacement
            done = stop
        return "".join(pieces) + text[done:]

    def _finds(self, text: str, named: Collection[str]) -> Iterator[_Find]:
        """Yield all that is to be masked, each with what replaces it. They may overlap."""
        folded = _folded(text)
        for value in named:
            if _folded(value) in folded:
                replace = functools.partial(self._named_value, value)
                yield from ((found, replace) for found in _occurrences(value, text))
        yield from ((found, self._email) for found in _EMAIL.finditer(text))
        yield from ((found, self._ipv4) for found in _IPV4.finditer(text) if _ipv4_in(found))
        yield from ((found, self._ipv6) for found in _IPV6.finditer(text) if _ipv6_in(found))
        yield from ((found, self._phone) for found in _PHONE.finditer(text))
        for encoded in base64_texts(text):
            if (masked := self._mask_text(encoded.text, named)) != encoded.text:
                yield encoded.found, functools.partial(_always, encoded.encode(masked))

    def _named_value(self, value: str, found: re.Match[str]) -> str:
        """The replacement follows the letter case that was found, and a URL's `+` for a space."""
        made_up = self._scrambled(value)
        if found[0] == value:
            return made_up
        return "".join(
            new.upper() if old.isupper() else old if old in " +" else new.lower()
            for old, new in zip(found[0].ljust(len(made_up), "0"), made_up, strict=False)
        )

    def _replacement(self, value: str, candidates: Callable[[], Iterator[str]]) -> str:
        if value not in self.replaced:
            free = (each for each in candidates() if each not in self._taken and each != value)
            self.replaced[value] = next(free)
            self._taken.add(self.replaced[value])
        return self.replaced[value]

    def _scrambled(self, value: str) -> str:
        is_hex = len(value) >= 8 and re.fullmatch(r"[0-9a-fA-F-]+", value)
        lower = "abcdef" if is_hex else string.ascii_lowercase

        def like(at: int, char: str) -> str:
            if char.isdigit():
                return self._random.choice(string.digits[not at and char != "0" :])
            if not char.isalpha():
                return char
            letter = self._random.choice(lower if char.isascii() else _HAN)
            return letter.upper() if char.isupper() else letter

        def candidates() -> Iterator[str]:
            for tries in itertools.count():  # Short values run out of forms, and then grow.
                yield "".join(itertools.starmap(like, enumerate(value + "0" * (tries // 100))))

        return self._replacement(value, candidates)

    def _email(self, found: re.Match[str]) -> str:
        user, domain = found.groups()
        address = f"{user}@{domain}".lower()
        domain = domain if address in self._kept else "example.com"
        return self._replacement(
            address, lambda: (f"user{number}@{domain}" for number in itertools.count(1))
        )

    def _ipv4(self, found: re.Match[str]) -> str:
        address = _ipv4_in(found)
        assert address
        networks = [n for n in _PRIVATE_NETWORKS if address in ipaddress.IPv4Network(n)]
        if str(address) in self._kept:
            networks = [f"{address}/16"]
        made_up = self._host(str(address), networks or _PUBLIC_NETWORKS)
        return made_up.replace(".", "-") if "-" in found[0] else made_up

    def _ipv6(self, found: re.Match[str]) -> str:
        address = _ipv6_in(found)
        network = f"{address}/32" if str(address) in self._kept else "2001:db8::/32"
        return self._host(str(address), [network]) + found[0][len(_without_colon(found[0])) :]

    def _host(self, address: str, networks: Collection[str]) -> str:
        hosts = (ipaddress.ip_network(each, strict=False).hosts() for each in networks)
        return self._replacement(address, lambda: map(str, itertools.chain.from_iterable(hosts)))

    def _phone(self, found: re.Match[str]) -> str:
        """The leading digits stay, since they tell only the country and the carrier."""
        digits = re.sub(r"\D", "", found[0])
        kept, secret = digits[:-_PHONE_DIGITS_REPLACED], digits[-_PHONE_DIGITS_REPLACED:]
        made_up = iter(kept + self._scrambled(secret))
        return re.sub(r"\d", lambda _: next(made_up), found[0])


def _ipv4_in(found: re.Match[str]) -> ipaddress.IPv4Address | None:
    """Return the address, if it is one that tells of somebody."""
    try:
        address = ipaddress.IPv4Address(bytes(map(int, re.split("[.-]", found[0]))))
    except ValueError:
        return None
    is_common = address.is_loopback or address.is_unspecified or address.packed[0] == 255
    return None if is_common else address


def _ipv6_in(found: re.Match[str]) -> ipaddress.IPv6Address | None:
    try:
        address = ipaddress.IPv6Address(_without_colon(found[0]))
    except ValueError:
        return None
    return address if int(address) >= 2**32 else None


def _without_colon(text: str) -> str:
    return text if text.endswith("::") else text.removesuffix(":")


def _always(replacement: str, found: re.Match[str]) -> str:
    return replacement


def _folded(text: str) -> str:
    return text.lower().replace("+", " ")


def _occurrences(value: str, text: str) -> Iterator[re.Match[str]]:
    """Find a value, but not inside a longer run of letters and digits."""
    first, last = (char.isascii() and char.isalnum() for char in (value[0], value[-1]))
    words = "[ +]".join(map(re.escape, re.split("[ +]", value)))
    whole = "(?<![0-9A-Za-z])" * first + words + "(?![0-9A-Za-z])" * last
    if not _COMMONPLACE.fullmatch(value):
        return re.finditer(whole, text, re.IGNORECASE)
    finds = re.finditer(f"{_COMPOUND}|{whole}", text)
    return (found for found in finds if found[0] == value)


def _is_recognised(value: str) -> bool:
    """Whether the value is masked anyway, as an address or a phone number."""
    if _EMAIL.fullmatch(value) or _PHONE.fullmatch(value):
        return True
    try:
        return bool(ipaddress.ip_address(value))
    except ValueError:
        return False
