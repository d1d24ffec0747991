"""The extractor that counts what a text means, as a pretrained sentence encoder has it.

Every command imports this module, so the encoder and its libraries are loaded on first use.
"""

from __future__ import annotations

import hashlib
import os
from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property, lru_cache, partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nbstore.plugin import Extractor, PluginError, hookimpl
from nbstore_plugins.extractors import Phrases

if TYPE_CHECKING:
    from numpy.typing import NDArray

# A text's codes name the directions, among so many random ones and their opposites, that lie
# nearest to its vector. Texts that mean much the same share many.
_DIRECTIONS, _CODES = 2048, 128

_TOKENS, _CHARACTERS = 128, 2_000
"""How much of a text is encoded. The characters nearly always hold that many tokens."""

_TEXTS_KEPT = 30_000
"""Tuning and cross-validation extract each text several times."""


class Meaning(Phrases):
    """As `phrases`, with what a sentence encoder makes of English text. Needs the `meaning` extra.

    For another encoder, give a subclass a `name`, and a `repository`, `revision` and `file`.
    """

    name = "meaning"

    repository = "Xenova/all-MiniLM-L6-v2"
    revision = "751bff37182d3f1213fa05d7196b954e230abad9"
    file = "onnx/model_quantized.onnx"
    folder: str | None = None
    """Where `file` and `tokenizer.json` are, in place of the hub. A variable may name it too."""

    @cached_property
    def fingerprint(self) -> str:  # type: ignore[override]
        files = hashlib.sha256(b"".join(path.read_bytes() for path in self._paths))
        return f"encoder {files.hexdigest()[:12]}"

    @cached_property
    def feature_groups(self) -> dict[str, str]:  # type: ignore[override]
        """No feature of `phrases` has a capital. With its space, a code weighs as a pair does."""
        return {f"M {number}": "meaning" for number in range(2 * _DIRECTIONS)}

    def extract(self, text: str) -> set[str]:
        if features := super().extract(text):
            features.update([f"M {number}" for number in self._codes(text[:_CHARACTERS]).tolist()])
        return features

    def extract_many(self, texts: Sequence[str]) -> Iterator[set[str]]:
        """The encoder runs outside Python's lock. In a batch, texts would change each other."""
        from concurrent.futures import ThreadPoolExecutor

        yield from map(self.extract, texts[:1])  # which loads the encoder, once
        with ThreadPoolExecutor(min(os.cpu_count() or 1, 4)) as pool:
            yield from pool.map(self.extract, texts[1:])

    def vector(self, text: str) -> NDArray[Any]:
        """The mean of the vectors that the encoder gives the text's first tokens."""
        import numpy as np

        tokenizer, session = self._encoder
        ids = np.array([tokenizer.encode(text).ids], np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
        tokens = session.run(None, {each.name: inputs[each.name] for each in session.get_inputs()})
        return np.asarray(tokens[0][0].mean(axis=0))

    @cached_property
    def _codes(self) -> Callable[[str], NDArray[Any]]:
        return lru_cache(_TEXTS_KEPT)(lambda text: nearest_directions(self.vector(text)))

    @cached_property
    def _encoder(self) -> tuple[Any, Any]:
        import onnxruntime
        import tokenizers

        model, vocabulary = self._paths
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # one text is too little to share out
        try:
            tokenizer = tokenizers.Tokenizer.from_file(str(vocabulary))
            tokenizer.truncation = tokenizers.Truncation(max_length=_TOKENS)
            tokenizer.padding = None
            session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
            return tokenizer.compile(), session
        except Exception as error:
            advice = f"download the files in {vocabulary.parent} again"
            raise PluginError(f"The encoder cannot be loaded ({error}); {advice}.") from error

    @cached_property
    def _paths(self) -> list[Path]:
        if not all(map(find_spec, ("onnxruntime", "tokenizers", "huggingface_hub"))):
            raise PluginError(f"To use {self.name!r}, install nbstore's `meaning` extra.")
        names, variable = (self.file, "tokenizer.json"), f"NBSTORE_{self.name.upper()}_FOLDER"
        source = f"https://huggingface.co/{self.repository}/tree/{self.revision}"
        advice = f"put {' and '.join(names)} from {source} in a folder, and name it in {variable}."
        if folder := os.environ.get(variable) or self.folder:
            paths = [Path(folder, name).expanduser() for name in names]
            for missing in (path for path in paths if not path.is_file()):
                raise PluginError(f"{missing} is missing; {advice}")
            return paths
        from huggingface_hub import hf_hub_download
        from huggingface_hub.utils.tqdm import tqdm

        # Under the command line's own bar, each update is a new line.
        progress: Any = partial(tqdm, mininterval=1)
        download = partial(hf_hub_download, revision=self.revision, tqdm_class=progress)
        try:
            return [Path(download(self.repository, name)) for name in names]
        except Exception as error:
            raise PluginError(
                f"The encoder cannot be fetched from the Hugging Face hub ({type(error).__name__});"
                f" check the network, or {advice}"
            ) from error


def nearest_directions(vector: NDArray[Any]) -> NDArray[Any]:
    """Their numbers. The sums are of whole numbers, so that no processor rounds them otherwise."""
    import numpy as np

    whole = np.rint(vector * (1000 / (np.abs(vector).max() or 1))).astype(np.float32)
    products = np.einsum("ij,j", _directions(len(vector)), whole).astype(np.int64)
    ranks = np.abs(products) * _DIRECTIONS + np.arange(_DIRECTIONS)  # no two are equal
    nearest = np.argpartition(ranks, -_CODES)[-_CODES:]
    return np.asarray(nearest + _DIRECTIONS * (products[nearest] < 0), np.uint16)


@cache
def _directions(size: int) -> NDArray[Any]:
    """Rows of 1 and -1, from a hash: NumPy does not promise to keep its random numbers."""
    import numpy as np

    noise = hashlib.shake_128(b"nbstore meaning").digest(_DIRECTIONS // 8 * size)
    bits = np.unpackbits(np.frombuffer(noise, np.uint8)).reshape(_DIRECTIONS, size)
    return np.where(bits, 1, -1).astype(np.float32)


@hookimpl
def nbstore_extractors() -> list[Extractor]:
    return [Meaning()]
