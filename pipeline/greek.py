"""Greek letters and their names."""

import unicodedata


def spelled(name: str) -> str:
    """Greek letters written out, so that ρ in an equation finds the parameter rho."""

    def spell(letter: str) -> str:
        words = unicodedata.name(letter, "").replace("LAMDA", "LAMBDA").split()
        if words[:1] != ["GREEK"]:
            return letter
        return words[-1].capitalize() if "CAPITAL" in words else words[-1].lower()

    return "".join(map(spell, unicodedata.normalize("NFKC", name)))


# Those that look unlike any Latin letter, which are the ones that LaTeX names.
GREEK = {spelled(letter): letter for letter in "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ"}
