"""Reading text in whatever encoding it was saved."""

from charset_normalizer import from_bytes

# With ASCII on the list, the library accepts valid UTF-8 without weighing it against the rest.
_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252", "latin_1"]


def encoding_of(data: bytes) -> str:
    match = from_bytes(data, cp_isolation=_ENCODINGS, threshold=1, preemptive_behaviour=False).best()
    return match.encoding if match else "utf_8"
