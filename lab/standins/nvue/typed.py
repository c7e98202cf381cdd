"""What the words of 'nv set' and 'nv unset' mean.  Only the schema says whether the last is a value or a name."""
import re
from typing import Any

from lab.standins.nvue.config import Schema, Tree, at, expand, member_shape, nested
from lab.standins.nvue.shapes import ANY, CHOICES, NUMBER

# The sets in those parts of the tree that have no shape here.
SETS = r".* (allow-users|listening-address|ssh-server vrf|domain|vlan|vni|member)"


def shape_at(schema: Schema, keys: list[str]) -> Any:
    shape: Any = schema.shape
    for depth, key in enumerate(keys):
        if shape == ANY:
            break
        if not isinstance(shape, dict):
            raise ValueError(f"{key!r} was unexpected after the value of {keys[depth - 1]}")
        shape = member_shape(shape, key, ".".join(keys[:depth]))
    return shape


def spread(words: list[str]) -> list[list[str]]:
    """A range of ports stands for each of them."""
    for place in range(1, len(words)):
        if words[place - 1] in ("interface", "neighbor") and words[place].startswith("swp"):
            return [[*words[:place], name, *words[place + 1:]] for name in expand(words[place])]
    return [words]


def setting(schema: Schema, config: Tree, words: list[str]) -> Tree:
    *keys, last = words
    shape = shape_at(schema, keys)
    if isinstance(shape, dict) or (shape == ANY and re.fullmatch(SETS, " ".join(keys))):
        if shape != ANY and not isinstance(shape_at(schema, words), dict):
            raise ValueError(f"{last!r} needs a value")
        rivals = at(config, *keys) if shape in CHOICES else ()
        return dict(nested(keys, {**dict.fromkeys(rivals), last: {}}))
    is_number = re.fullmatch(NUMBER, last) and (shape == ANY or NUMBER in shape)
    return dict(nested(keys, int(last) if is_number else last))


def typed(schema: Schema, config: Tree, lines: list[list[str]]) -> Tree:
    """The configuration after those lines, each of which begins with 'set' or 'unset'."""
    config = schema.patched(config, {})
    for verb, *line in lines:
        try:
            for words in spread(line):
                schema.patch(config, setting(schema, config, words) if verb == "set" else nested(words, None))
        except ValueError as error:
            raise ValueError(f"nv {verb} {' '.join(line)}: {error}") from error
    return config
