"""The extractor for mail.

It is given a message's source as text. Content that is not ASCII has been decoded already;
base64, quoted-printable and seven-bit charsets are decoded here.
"""

import re
from collections.abc import Callable, Iterator
from copy import copy
from typing import TYPE_CHECKING

from nbstore.plugin import Extractor, clean, fold, hookimpl
from nbstore_plugins.extractors import Words, split_words

if TYPE_CHECKING:
    from email.message import Message

Fold = Callable[[str], str]

# Only headers that the sender writes. Those that a filter or a client adds later, such as
# X-Spam-Status, would give the answer away in training and be absent from new mail.
_COUNTED_HEADERS = (
    "subject",
    "from",
    "reply-to",
    "to",
    "cc",
    "list-id",
    "precedence",
    "organization",
    "user-agent",
    "x-mailer",
    "x-priority",
)
_COUNTED_BY_PRESENCE = ("in-reply-to", "references", "list-unsubscribe")
_SIGNS_OF_MAIL = ("from", "subject", "received", "message-id", "content-type")
_LONGEST_HEADER = 2_000

_UNSEEN_HTML = r"(?is)<!--.*?(?:-->|\Z)|<(style|script)\b.*?(?:</\1\s*>|\Z)"
_INLINE_TAG = r"(?i)</?(?:a|b|i|u|em|font|span|strong)\b[^<>]*>"
_FILTER_VERDICT = r"(?i)^\s*(?:\*+\s*spam\s*\*+|\[spam\])\s*"


class Email(Extractor):
    """A mail's decoded words, the hosts that it links to, and its sender's headers, once each."""

    name = "email"
    once_per_document = True

    _fold: Fold = staticmethod(str)

    def folded(self) -> Extractor:
        """Text is folded once it has been decoded, and never the source around it."""
        folding = copy(self)
        folding._fold = fold
        return folding

    def extract(self, text: str) -> set[str]:
        import email

        fold = self._fold
        # An mbox escapes "From " at the start of a line.
        source = re.sub(r"(?m)^>+(?=From )", "", text) if ">From " in text else text
        try:
            message = email.message_from_string(source)
            if any(name in message for name in _SIGNS_OF_MAIL):
                return {*_header_features(message, fold), *_part_features(message, fold)}
        except (RecursionError, TypeError, ValueError):
            # `email` fails on malformed parameters and endless nesting, but words remain.
            pass
        return _text_features(fold(source))

    def spans(self, text: str) -> Iterator[tuple[str, int, int]]:
        """Words that are written out in the source. Encoded ones have no place."""
        features = self.extract(text)
        locate_words = (Words().folded() if self._fold is fold else Words()).spans
        is_mail = any(feature.startswith("type:") for feature in features)
        body = len(text.partition("\n\n")[0]) if is_mail else 0
        for header in re.finditer(r"(?m)^([\w-]+):(.*(?:\n[ \t].*)*)", text[:body]):
            name, offset = header[1].lower(), header.start(2)
            for word, start, end in locate_words(header[2]):
                for feature in features & {f"{name}:{word}", word if name == "subject" else ""}:
                    yield feature, offset + start, offset + end
        for word, start, end in locate_words(text[body:]):
            if word in features:
                yield word, body + start, body + end


def _header_features(message: "Message", fold: Fold) -> Iterator[str]:
    # Asking the message for each name would search all its headers each time. The first counts.
    headers = {name.lower(): value for name, value in reversed(message.items())}
    for name in filter(headers.get, _COUNTED_HEADERS):
        value = fold(_decode_header(headers[name]))
        if name == "subject":
            value = re.sub(_FILTER_VERDICT, "", value)
            yield from split_words(value)
        yield from (f"{name}:{word}" for word in split_words(value))
    yield from (f"header:{name}" for name in _COUNTED_BY_PRESENCE if name in headers)


def _part_features(part: "Message", fold: Fold) -> Iterator[str]:
    kind = part.get_content_type()
    yield f"type:{clean(kind)}"
    if extension := re.search(r"\.(\w{1,8})$", part.get_filename("")):
        yield f"attachment:{extension[1].lower()}"
    if part.is_multipart():
        if kind.startswith(("multipart/", "message/rfc822")):
            for inner in part.get_payload():
                if not isinstance(inner, str):
                    yield from _part_features(inner, fold)
    elif (
        kind.startswith(("text/", "multipart/")) and part.get_content_disposition() != "attachment"
    ):
        text = _decode_body(part)
        yield from _html_features(text, fold) if kind == "text/html" else _text_features(fold(text))


def _text_features(text: str) -> set[str]:
    # Mail is long enough for single words: pairs did no better in cross-validation.
    return {*split_words(clean(text)), *_links(text)}


def _html_features(source: str, fold: Fold) -> set[str]:
    import html

    # Comments and inline tags leave no space, as spammers put them inside words.
    text = re.sub(_INLINE_TAG, "", re.sub(_UNSEEN_HTML, "", source))
    text = re.sub(r"<[/!?a-zA-Z][^<>]*>", " ", text)
    # `unescape` cannot take a number of thousands of digits.
    text = html.unescape(re.sub(r"&#\d{10,};?", " ", text))
    return _text_features(fold(text)).union(_links(fold(source)))


def _links(text: str) -> set[str]:
    hosts = re.findall(r"(?i)https?://(?:www\.)?([\w-]+(?:\.[\w-]+)*)", text)
    return {f"link:{host.lower()}" for host in hosts}


def _decode_header(value: str) -> str:
    value = value[:_LONGEST_HEADER].replace("\n", "")
    if "=?" not in value:
        return value
    from email.policy import default

    try:
        return clean(str(default.header_fetch_parse("subject", value)))
    except (ValueError, IndexError):  # A malformed encoded word still has words in it.
        return value


def _decode_body(part: "Message") -> str:
    import quopri

    import webencodings

    text = str(part.get_payload() or "")
    encoding = webencodings.lookup(part.get_content_charset(""))
    if not encoding or encoding.name == "replacement":  # Which would blank the whole text.
        encoding = webencodings.UTF8
    transfer = part.get("content-transfer-encoding", "").strip().lower()
    if transfer == "base64":
        content = _from_base64(text)
    elif text.isascii():
        content = text.encode()
    elif transfer == "quoted-printable":
        content = webencodings.encode(text, encoding, "replace")
    else:
        return text
    if transfer == "quoted-printable":
        content = quopri.decodestring(content)
    return str(webencodings.decode(content, encoding, "replace")[0])


def _from_base64(text: str) -> bytes:
    """As much as can be decoded: a list may add a footer, and a message may be cut off."""
    import binascii

    digits = re.sub(r"[^A-Za-z0-9+/]", "", re.split(r"=|\n\n", text.lstrip(), maxsplit=1)[0])
    return binascii.a2b_base64((digits[:-1] if len(digits) % 4 == 1 else digits) + "==")


@hookimpl
def nbstore_extractors() -> list[Extractor]:
    return [Email()]
