"""The language model of py3langid, scored with the standard library.

py3langid itself needs NumPy, which would be over half of the action's packages by size. So the
action installs py3langid for its model file alone. The tests compare the two implementations.
"""

import ast
import io
import lzma
import math
import operator
import struct
import unicodedata
import zipfile
from collections import Counter
from pathlib import Path


class LanguageModel:
    """A naive Bayes classifier, whose features are sequences of bytes that an automaton finds."""

    def __init__(self, file: Path) -> None:
        with zipfile.ZipFile(io.BytesIO(lzma.decompress(file.read_bytes()))) as arrays:
            names, self._priors = _array(arrays, "classes", "<U3"), _array(arrays, "pc", "<f4")
            self._weights = _array(arrays, "ptc", "<f2")
            self._moves = _array(arrays, "nextmove", "<u4").cast("I")
            self._row_of_state = _array(arrays, "nextmove_row", "<u2").cast("H")
            self._feature_of_state = _array(arrays, "out_feat", "<i4").cast("i")
        codes = str(names, "utf-32-le")
        # A language that is written in two scripts is listed twice.
        self.codes = [codes[start : start + 3].rstrip("\0") for start in range(0, len(codes), 3)]

    def probabilities(self, text: str) -> dict[str, float]:
        """Return the probability of each language."""
        text = unicodedata.normalize("NFC", text.lower() if text.isupper() else text)
        data = text.encode(errors="surrogatepass")
        scores = self._scores(self._features(data))
        # The divisor keeps a long text from looking more certain than it is.
        best, divisor = max(scores), math.sqrt(len(data) or 1)
        odds = [math.exp((score - best) / divisor) for score in scores]
        total = sum(odds)
        found = dict.fromkeys(self.codes, 0.0)
        for code, each in zip(self.codes, odds, strict=True):
            found[code] += each / total
        return found

    def _features(self, data: bytes) -> Counter[int]:
        state, found = 0, Counter[int]()
        for byte in data:
            state = self._moves[self._row_of_state[state] * 256 + byte]
            if (feature := self._feature_of_state[state]) >= 0:
                found[feature] += 1
        return found

    def _scores(self, features: Counter[int]) -> list[float]:
        if not features:
            return [0.0] * len(self.codes)
        row = struct.Struct(f"<{len(self.codes)}e")
        rows = [row.unpack_from(self._weights, feature * row.size) for feature in features]
        counts = [math.log1p(count) for count in features.values()]
        return [
            prior + sum(map(operator.mul, counts, weights))
            for prior, weights in zip(self._priors.cast("f"), zip(*rows, strict=True), strict=True)
        ]


def _array(arrays: zipfile.ZipFile, name: str, kind: str) -> memoryview:
    """Return the bytes of an array in NumPy's file format, version 1."""
    data = arrays.read(f"{name}.npy")
    start = 10 + int.from_bytes(data[8:10], "little")
    header = ast.literal_eval(data[10:start].decode())
    if header["descr"] != kind or header["fortran_order"]:
        raise ValueError(f"the language model's {name} has an unknown layout: {header}")
    return memoryview(data)[start:]
