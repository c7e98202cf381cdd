"""OpenNebula's template syntax, and its XML."""
import re
from functools import lru_cache
from typing import Union
from xml.etree import ElementTree
from xml.sax.saxutils import escape, unescape

Vector = dict[str, str]
Value = Union[str, Vector]

MAX_DEPTH = 257
TOKEN = re.compile(r'\s*(?:#[^\n]*|"((?:[^"\\]|\\.)*)"|([\[\],=])|([^\s\[\],="]+))', re.DOTALL)


def parse_xml(text: str) -> ElementTree.Element:
    """As libxml2 does by default."""
    try:
        root = ElementTree.fromstring(text)
    except ElementTree.ParseError:
        root = None
    if root is None or root.find("/".join("*" * MAX_DEPTH)) is not None:
        raise ValueError("Parse error: XML Template malformed.")
    return root


class Template:
    def __init__(self, text: str = "") -> None:
        self.items: list[tuple[str, Value]] = []
        if text.lstrip().startswith("<"):
            # Unlike the other syntax, this one keeps the case of names, and skips empty elements.
            text = re.sub(r"<\w+/>|<(\w+)></\1>", "", text)
            self.items = [(node.tag, {member.tag: member.text or "" for member in node}
                           if len(node) else node.text or "") for node in parse_xml(text)]
            # oned does not escape ']]>', but stores nothing that it cannot parse again.
            parse_xml(self.xml())
        else:
            self.parse(text.rstrip())

    def parse(self, text: str) -> None:
        shape, words, position = "", [], 0
        while position < len(text):
            token = TOKEN.match(text, position)
            if not token or "]]>" in token[0]:
                raise ValueError(f"Parse error at character {position}")
            position = token.end()
            shape += token[2] or ("w" if token.lastindex else "")
            if token.lastindex in (1, 3):
                words.append(token[token.lastindex].replace('\\"', '"'))
        attributes = re.findall(r"w=w|w=\[(?:w=w(?:,w=w)*)?\]", shape)
        if "".join(attributes) != shape:
            raise ValueError("Parse error: syntax error")
        for attribute in attributes:
            (name, *rest), words = words[:attribute.count("w")], words[attribute.count("w"):]
            self.items.append((name.upper(), rest[0] if attribute == "w=w" else
                               {key.upper(): value for key, value in zip(rest[::2], rest[1::2])}))

    def get(self, name: str, absent: str = "") -> str:
        return next((value for key, value in self.items
                     if key == name and isinstance(value, str)), absent)

    def vectors(self, name: str) -> list[Vector]:
        return [value for key, value in self.items if key == name and isinstance(value, dict)]

    def take(self, *names: str) -> "Template":
        taken = Template()
        taken.items = [item for item in self.items if item[0] in names]
        self.items = [item for item in self.items if item[0] not in names]
        return taken

    def remove(self, vector: Vector) -> None:
        self.items = [item for item in self.items if item[1] is not vector]

    def set(self, name: str, value: Value) -> None:
        self.take(name)
        self.items.append((name, value))

    def merge(self, other: "Template") -> None:
        """Each name in 'other' replaces all of that name.  An empty vector only removes."""
        self.take(*(name for name, _ in other.items))
        self.items += [item for item in other.items if item[1] != {}]

    def xml(self, tag: str = "TEMPLATE") -> str:
        return element(tag, "".join(attribute_xml(*item)
                                    for item in sorted(self.items, key=lambda item: item[0])))


def element(tag: str, content: object) -> str:
    return f"<{tag}>{content}</{tag}>"


def attribute_xml(name: str, value: Value) -> str:
    if isinstance(value, str):
        return element(name, f"<![CDATA[{value}]]>")
    return vector_xml(name, tuple(value.items()))


# A pool of a thousand hosts has the same vectors each time that it is listed.
@lru_cache(maxsize=1 << 17)
def vector_xml(name: str, members: tuple[tuple[str, str], ...]) -> str:
    return element(name, "".join(attribute_xml(*member) for member in sorted(members)))


def reloaded(xml: str) -> str:
    """An object as oned describes it from memory, and not as it is stored: no ']]>' is escaped."""
    return re.sub(r"(?<=>)[^<>]*\]\]&gt;[^<>]*(?=</)", lambda text: f"<![CDATA[{unescape(text[0])}]]>", xml)


def fields(**values: object) -> str:
    return "".join(element(name, escape(str(value))) for name, value in values.items())
